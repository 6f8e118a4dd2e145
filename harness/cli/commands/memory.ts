import { resolve } from "node:path";
import { claimHome, realFolder } from "../../home/layout.ts";
import { Client, requireOwner } from "../client.ts";
import { type Kit, textOf, wholeNumber } from "../kit.ts";
import { projectHome } from "../locate.ts";
import { note } from "../output.ts";
import { checkView, hitsView, importView, kbListView, kbLogView, noteView } from "../views/memory.ts";

export function addMemoryCommands(kit: Kit): void {
  kit.program.commandsGroup("Look things up:");
  kit
    .command("search <query...>", "search notes, letters, messages and past sessions")
    .option("-n, --limit <count>", "how many hits", wholeNumber, 10)
    .allowUnknownOption()
    .action(async (words: string[], { limit }: { limit: number }) => {
      await kit.show("search", { query: words.join(" "), limit }, ({ hits, indexing }) => {
        if (indexing !== null) note(`The index is ${indexing}% built, so hits may be missing.`);
        return hitsView(hits);
      });
    });
  kit
    .command("read <ref>", "read a search hit with what surrounds it")
    .option("--around <count>", "how many events on each side", wholeNumber, 3)
    .action((ref: string, { around }: { around: number }) =>
      kit.show("read", { ref, around }, ({ text }) => text.trimEnd()),
    );
  kit
    .command("ask-predecessor <question...>", "ask an earlier session; costs one turn on its whole context")
    .option("--generation <n>", "which one, if not the last", wholeNumber)
    .option("--timeout <seconds>", "how long to wait", wholeNumber)
    .action(async (words: string[], { generation, timeout }: { generation?: number; timeout?: number }) => {
      await kit.show(
        "ask_predecessor",
        { question: await textOf(words), generation, timeoutSeconds: timeout },
        (result) =>
          result.answer ??
          `The conversation of generation ${result.generation} ${result.why}. From the record:\n\n${hitsView(result.hits)}`,
      );
    });

  const kb = kit.command("kb", "the knowledge base");
  kit
    .command("list", "list the notes", kb)
    .option("--tag <tag>", "only those with this tag")
    .action((options: { tag?: string }) => kit.show("kb_list", options, kbListView));
  kit
    .command("show <note>", "print a note and its backlinks", kb)
    .action((name: string) => kit.show("kb_show", { name }, noteView));
  kit.command("log [note]", "show the history", kb).action((name?: string) => kit.show("kb_log", { name }, kbLogView));
  kit.command("check", "find broken links and orphans", kb).action(async () => {
    const findings = await kit.client().call("kb_check", {});
    await kit.print(findings, checkView);
    if (findings.broken.length) process.exitCode = 1;
  });

  kit.program.commandsGroup("Move in and out:");
  kit.command("import <dir>", "copy a folder of Markdown into the knowledge base").action(async (folder: string) => {
    requireOwner("import");
    const source = realFolder(folder);
    const { home, project } = projectHome(kit.options.project);
    claimHome(home, project);
    await kit.print(await new Client(kit.root, home).call("import", { folder: source }), (result) =>
      importView(result, home.kb),
    );
  });
  kit
    .command("backup [file]", "write the whole home as one archive, also while it runs")
    .option("--secrets", "include the secrets and the token")
    .action(async (given: string | undefined, { secrets = false }: { secrets?: boolean }) => {
      requireOwner("backup");
      const file = resolve(given ?? `relaygent-${new Date().toISOString().slice(0, 19).replaceAll(":", "")}.tar.gz`);
      const leftOut = await (await import("../../home/backup.ts")).backUp(kit.client().home, file, secrets);
      await kit.print({ file, secrets, leftOut }, () =>
        [`Wrote ${file}, ${secrets ? "with" : "without"} secrets.`, ...leftOut].join("\n"),
      );
    });
  kit
    .command("restore <file>", "unpack a backup as this project's home")
    .option("--replace", "move an existing home aside")
    .action(async (file: string, { replace = false }: { replace?: boolean }) => {
      requireOwner("restore");
      const { home, project } = projectHome(kit.options.project);
      const aside = await (await import("../../home/backup.ts")).restore(resolve(file), home, project, replace);
      const moved = aside ? ` What was there is in ${aside}.` : "";
      await kit.print(
        { home: home.root, project, aside: aside ?? null },
        () => `Restored ${home.root} for ${project}.${moved} \`relaygent start\` goes on.`,
      );
    });
}
