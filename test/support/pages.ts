import { AxeBuilder } from "@axe-core/playwright";
import type { Locator, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchBrowser, signIn, withVisit } from "./browser.ts";
import type { Rig } from "./rig.ts";
import { until } from "./wait.ts";

/** One browser for a file. Each page is signed in, and fails its test on a script error, a breach of the policy or a request to anywhere else. */
export function shareBrowser() {
  let browser: Awaited<ReturnType<typeof launchBrowser>>;
  beforeAll(async () => void (browser = await launchBrowser()));
  afterAll(() => browser.close());
  return async (rig: Rig, options = {}) => {
    const page = await signIn(browser, rig, options);
    const context = page.context();
    const faults: string[] = [];
    context.on("weberror", (error) => faults.push(error.error().message));
    context.on("console", (line) => line.text().includes("Content Security Policy") && faults.push(line.text()));
    context.on("request", (request) => request.url().startsWith("http://127.0.0.1:") || faults.push(request.url()));
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    return Object.assign(asOwner(page), { newTab: async () => asOwner(withVisit(await context.newPage(), rig)) });
  };
}

function asOwner<Tab extends Page>(page: Tab) {
  page.on("dialog", (dialog) => void dialog.accept());
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  return Object.assign(page, {
    button,
    push: (name: string) => button(name).click(),
    shows: (text: string | RegExp) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    reads: () => page.locator("main").innerText(),
    /** The daemon carries the next call of this verb out, and the page never hears of it. */
    cutReply: (verb: string) =>
      page.route(
        (url) => url.pathname === `/api/${verb}`,
        async (route) => {
          await route.fetch();
          await route.abort();
        },
        { times: 1 },
      ),
    /** Two taps on one spot of the screen, half a second apart. */
    async tapTwice(target: Locator) {
      await target.click({ trial: true });
      const { x, y, width, height } = await target.boundingBox();
      await page.mouse.click(x + width / 2, y + height / 2);
      await page.waitForTimeout(500);
      await page.mouse.click(x + width / 2, y + height / 2);
    },
    async seriousFindings() {
      // The colours of the terminal's text are Claude Code's.
      const { violations } = await new AxeBuilder({ page })
        .options({ resultTypes: ["violations"] })
        .setLegacyMode()
        .exclude(".xterm-rows")
        .analyze();
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      return serious.map(({ id, nodes }) => `${id} ${nodes[0].html}`);
    },
  });
}

/** Whether both ends of it are on the screen as it is scrolled now, with nothing over them. */
export function isInSight(target: Locator) {
  return target.evaluate((element) => {
    const { left, right, top, height } = element.getBoundingClientRect();
    const isAt = (x: number) => element.contains(element.ownerDocument.elementFromPoint(x, top + height / 2));
    return isAt(left + 4) && isAt(right - 4);
  });
}

export const comesInSight = (target: Locator) => until(() => isInSight(target), "it to be in sight", 15_000);
