import { join } from "node:path";
import { launchBrowser, signIn } from "../support/browser.ts";
import { bash, type Rig } from "../support/rig.ts";
import { delay } from "../support/wait.ts";
import { addEvents } from "./commands.ts";
import { bare, compare, inTurns, state, withRigs } from "./kit.ts";
import { stepper } from "./step.ts";

/** Runs in the page: resolves with the time of the first frame that has `text`. */
const framed = (text: string) => `new Promise((resolve) => {
  const look = () => document.body?.textContent.includes(${JSON.stringify(text)}) && (observer.disconnect(), requestAnimationFrame(() => resolve(performance.timeOrigin + performance.now())), true);
  const observer = new MutationObserver(look);
  look() || observer.observe(document, { childList: true, subtree: true, characterData: true });
})`;

/** From asking for the review to the first frame with a changed line. Every tenth file is a test. */
export async function largeDiff(create: () => Promise<Rig>, browser: Awaited<ReturnType<typeof launchBrowser>>) {
  const paints = [];
  for (const count of [2000, 20]) {
    const rig = await create();
    for (let index = 0; index < count; index++) {
      const path = index % 10 ? `src/part-${index % 50}/${index}.js` : `test/${index}.test.js`;
      const lines = Array.from({ length: 60 }, (_, line) => `export const value${line} = ${index};\n`);
      rig.write(join(rig.project, path), lines.join(""));
    }
    rig.git(rig.project, "init");
    rig.git(rig.project, "add", "-A");
    rig.git(rig.project, "commit", "-qm", "Start");
    rig.play(bash("find src test -name '*.js' | xargs perl -pi -e 's/value30/renamed30/'"));
    await rig.asleep();
    const page = await signIn(browser, rig);
    paints.push(async () => {
      await page.visit("review");
      const at = await page.evaluate<number>(framed("renamed30"));
      await page.getByText(`${count} files changed`).waitFor();
      const ms = at - (await page.evaluate<number>("performance.timeOrigin"));
      await page.goto("about:blank");
      return ms;
    });
  }
  const [large, small] = await inTurns(15, paints);
  compare("Dashboard: first paint of a diff of 2,000 files", large, small, "20 files", 2);
}

export const dashboard = () =>
  withRigs(async (create) => {
    const browser = await launchBrowser();
    try {
      const rigs = [await create(), await create()];
      for (const rig of rigs) await rig.asleep();
      await addEvents(rigs[0], 100_000);
      const pages = [await signIn(browser, rigs[0]), await signIn(browser, rigs[1])];
      const sizes =
        'performance.getEntries().filter(({ name }) => !name.includes("/api/")).reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)';
      state("Dashboard: first load", (await pages[1].evaluate<number>(sizes)) / 1000, "KB", { most: 100 });
      const paint = (page, text) => async () => {
        await page.visit("activity");
        return (await page.evaluate(framed(text))) - (await page.evaluate("performance.timeOrigin"));
      };
      const [full, empty] = await inTurns(15, [paint(pages[0], "step"), paint(pages[1], "Answer 2.")]);
      compare("Dashboard: first paint with 100,000 events", full, empty, "a new home", 1.5);
      for (const page of pages) await page.close();
      await largeDiff(create, browser);

      const [plain, watched, alone] = [await stepper(create), await stepper(create), await stepper(create)];
      bare(plain.rig).launch();
      for (const { rig } of [watched, alone]) await rig.start();
      const steps = [plain.step, watched.step, alone.step];
      await inTurns(10, steps);
      const page = await signIn(browser, watched.rig);
      await page.visit("activity");
      const toScreen = async () => {
        const request = watched.rig.model.requests.at(-1);
        const shown = page.evaluate<number>(framed(`file-${request.step}.txt`));
        await watched.step();
        return (await shown) - performance.timeOrigin - request.repliedAt;
      };
      const [screen, step] = await inTurns(50, [toScreen, alone.step]);
      compare("Dashboard: model reply to its call on screen", screen, step, "a step", 2);
      for (const view of ["now", "chat", "relay", "fleet"]) {
        await (await page.context().newPage()).goto(`${watched.rig.daemon().url}/agents/main/${view}`);
      }
      await delay(1000);
      // The pages get time to draw each step, as they would while a real model thinks.
      const [none, five, unwatched] = await inTurns(
        80,
        steps.map((each) => () => delay(300).then(each)),
      );
      compare("Step with five tabs open", five, none, "bare Claude Code", 1.2);
      compare("The same", five, unwatched, "no tab");
    } finally {
      await browser.close();
    }
  });
