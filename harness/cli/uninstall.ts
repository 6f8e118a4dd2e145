import { rmSync } from "node:fs";
import { basename, dirname } from "node:path";
import { execa } from "execa";
import { cacheFolder } from "../home/install.ts";
import { knownHomes } from "../home/known-homes.ts";
import { projectOf } from "../home/layout.ts";
import { misuse, RelayError } from "../lib/errors.ts";
import { bullets, paragraphs, plural } from "../lib/text.ts";
import { removeHook } from "../work/trailers.ts";
import { Client, requireOwner } from "./client.ts";
import type { Kit } from "./kit.ts";
import { note } from "./output.ts";
import { ask } from "./prompt.ts";
import { removeService } from "./service.ts";
import { stopHome } from "./stop.ts";
import { inTurn } from "./turn.ts";

/** Takes away all that Relaygent put on the machine, except what is the user's. */
export async function uninstall(kit: Kit, { yes }: { yes?: boolean }): Promise<void> {
  requireOwner("uninstall");
  if (kit.options.project) {
    throw misuse("uninstall stops every relay, so it takes no --project.", "`relaygent stop` stops one.");
  }
  const homes = knownHomes().filter(projectOf);
  if (!yes) await confirm(`This stops ${plural(homes.length, "relay")} and removes Relaygent. Your data stays.`);
  for (const home of homes) {
    const project = projectOf(home) as string;
    note(`Stopping the relay of ${project}`);
    await inTurn(home, () => stopHome(new Client(kit.root, home)));
    await removeService(home);
    await removeHook(project).catch(() => undefined);
  }
  rmSync(cacheFolder(), { recursive: true, force: true });
  const modules = dirname(kit.root);
  const isGlobal = basename(modules) === "node_modules" && basename(dirname(modules)) === "lib";
  const removed =
    isGlobal &&
    !(
      await execa("npm", ["uninstall", "--global", "--prefix", dirname(dirname(modules)), "relaygent"], {
        reject: false,
        timeout: 120_000,
      })
    ).failed;
  const program = removed
    ? "Relaygent is removed."
    : isGlobal
      ? "npm could not remove the program. Run `sudo npm uninstall -g relaygent`."
      : `The program is the folder ${kit.root}. Remove it when you like; \`npm unlink -g relaygent\` removes a link to it.`;
  const kept = homes.map((home) => ({ home: home.root, project: projectOf(home) }));
  await kit.print({ removed, kept }, () =>
    paragraphs(
      program,
      kept.length > 0 &&
        `Your knowledge bases, records, settings, secrets and agents' worktrees stay in:\n${bullets(kept.map(({ home, project }) => `${home} (${project})`))}`,
      kept.length > 0 && "Each project's repository keeps its relaygent/ branches.",
    ),
  );
}

async function confirm(what: string): Promise<void> {
  if (!process.stdin.isTTY) throw misuse(what, "Add --yes to do it.");
  const answer = await ask(`${what} Go on? [y/N] `);
  if (!/^y(es)?$/i.test(answer)) throw new RelayError("Nothing was changed.");
}
