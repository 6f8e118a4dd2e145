import { resolve } from "node:path";
import { realFolder } from "../../home/layout.ts";
import { misuse } from "../../lib/errors.ts";
import { requireOwner } from "../client.ts";
import type { Kit } from "../kit.ts";
import { watchesView, whyView } from "../views/fleet.ts";

export function addGitCommands(kit: Kit): void {
  kit.program.commandsGroup("Git and GitHub:");
  kit
    .command("watch [url] [+green]", "pass a pull request's reviews, comments and failed checks to the agent")
    .option("--to <name>", "the agent")
    .action(async (first: string | undefined, second: string | undefined, { to }: { to?: string }) => {
      const given = [first, second].filter((word) => word !== undefined);
      const urls = given.filter((word) => word.toLowerCase() !== "+green");
      if (urls.length > 1) throw misuse("watch takes one address, and +green.");
      const input = { url: urls[0], green: urls.length < given.length, agent: to };
      await kit.show(
        "watch_pr",
        input,
        ({ agent, url, green }) => `${agent} watches ${url}${green ? ", and you are told when it is green" : ""}.`,
      );
    });
  kit
    .command("unwatch [url]", "stop watching")
    .option("--to <name>", "the agent")
    .action((url: string | undefined, { to }: { to?: string }) =>
      kit.show("unwatch", { url, agent: to }, (watch) => `${watch.url} is no longer watched.`),
    );
  kit.command("watches", "list the watched pull requests").action(() => kit.show("watches", {}, watchesView));

  const hooks = kit.command("git-hooks", "mark each agent's commits with trailers, for why");
  const repository = (): string => {
    requireOwner("git-hooks");
    return realFolder(kit.options.project ?? ".");
  };
  kit.command("install", "add the hook to this repository; one that is there keeps running", hooks).action(async () => {
    const installed = await (await import("../../work/trailers.ts")).installHook(repository());
    await kit.print(
      installed,
      ({ file, kept }) => `Installed ${file}${kept ? `\nYour own hook runs first, from ${kept}` : ""}`,
    );
  });
  kit.command("uninstall", "remove it, and put your own back", hooks).action(async () => {
    await kit.print(
      await (await import("../../work/trailers.ts")).removeHook(repository()),
      ({ file }) => `Removed our hook from ${file}`,
    );
  });
  kit
    .command("why <commit|file:line>", "show the generation that made it, its letter, and the message that led to it")
    .action((target: string) => kit.show("why", { target, cwd: resolve(kit.options.project ?? ".") }, whyView));
}
