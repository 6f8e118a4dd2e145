import { Argument } from "commander";
import { homeAt } from "../../home/layout.ts";
import { Client } from "../client.ts";
import { complete, SCRIPTS } from "../completion.ts";
import { type Kit, textOf } from "../kit.ts";
import { note, printJson, write } from "../output.ts";

export function addSetupCommands(kit: Kit): void {
  kit.program.commandsGroup("Set up:");
  kit
    .command("demo", "watch a goal get verified on a scripted model; needs no account")
    .action(async () => (await import("../demo.ts")).demo(kit.root));
  kit
    .command("doctor", "check everything that the relay depends on")
    .action(async () => (await import("../doctor.ts")).doctor(kit));

  const config = kit.command("config", "read and change the settings");
  kit
    .command("get [key]", "print the settings in force", config)
    .action(async (key?: string) => (await import("../config.ts")).get(kit, key));
  kit
    .command("set <key> <value>", "change one setting; an empty value removes it", config)
    .action(async (key: string, value: string) => (await import("../config.ts")).set(kit, key, value));
  kit
    .command("edit", "open the file in $EDITOR, and check it", config)
    .action(async () => (await import("../config.ts")).edit(kit));

  kit
    .command("schema", "print the settings' JSON Schema", config)
    .action(async () => printJson((await import("../../config/json-schema.ts")).jsonSchema()));

  const secrets = kit.command("secrets", "store values for the agent");
  kit
    .command("list", "list the names", secrets)
    .action(() => kit.show("secrets_list", {}, (names) => names.join("\n") || "No secret is stored."));
  kit.command("get <name>", "print a value", secrets).action(async (name: string) => {
    const secret = await kit.client().call("secrets_get", { name });
    write(`${kit.options.json ? JSON.stringify(secret) : secret.value}\n`);
  });
  kit.command("set <name>", "store the value on standard input", secrets).action(async (name: string) => {
    if (process.stdin.isTTY) note("Enter the value, then Ctrl-D.");
    await kit.show(
      "secrets_set",
      { name, value: (await textOf(["-"])).replace(/\r?\n$/, "") },
      () => `Stored ${name}.`,
    );
  });
  kit
    .command("delete <name>", "delete a value", secrets)
    .action((name: string) => kit.show("secrets_delete", { name }, () => `Deleted ${name}.`));

  const service = kit.command("service", "start the relay again after a reboot");
  kit
    .command("install", "add a systemd user unit or a launchd agent", service)
    .action(async () => (await import("../service.ts")).install(kit));
  kit.command("uninstall", "remove it", service).action(async () => (await import("../service.ts")).uninstall(kit));

  kit
    .command(
      "completion",
      "print a script that completes commands and agents' names; source it in your shell's profile",
    )
    .addArgument(new Argument("<shell>").choices(Object.keys(SCRIPTS)))
    .action((shell: keyof typeof SCRIPTS) => write(`${SCRIPTS[shell]}\n`));
  kit
    .command("uninstall", "stop every relay and remove Relaygent; your data stays")
    .option("--yes", "do not ask")
    .action(async (options: { yes?: boolean }) => (await import("../uninstall.ts")).uninstall(kit, options));

  const internal = kit.program.command("internal", { hidden: true });
  internal.command("complete [words...]").action(async (words: string[]) => {
    const agents = async (): Promise<string[]> =>
      (await kit.client().ask("list", {}))?.result.map(({ name }) => name) ?? [];
    write((await complete(kit.program, words, agents)).map((word) => `${word}\n`).join(""));
  });
  internal.command("daemon <home>").action(async (folder: string) => {
    const client = new Client(kit.root, homeAt(folder));
    await (await import("../../daemon/main.ts")).runHosted(
      kit.root,
      client.home,
      async () => !!(await client.ask("status", {})),
    );
  });
  internal.command("attend <home>").action(async (folder: string) => {
    const home = homeAt(folder);
    await (await import("../../daemon/revive.ts"))
      .attend(kit.root, home)
      .catch(async (error: unknown) => (await import("../../daemon/failure.ts")).reportFailure(home, error));
  });
  internal
    .command("confine <plan>")
    .action(async (plan: string) => (await import("../../sandbox/supervisor.ts")).supervise(kit.root, plan));
  internal.command("inside").action(async () => (await import("../../sandbox/inside.ts")).runInside());
  internal.command("confine-git").action(async () => write(await (await import("../../sandbox/runtime.ts")).wrapGit()));
  internal.command("service <home>").action(async (folder: string) => {
    await (await import("../../daemon/main.ts")).runDaemon(kit.root, homeAt(folder), "service");
  });
  internal
    .command("index <home>")
    .action(async (folder: string) => (await import("../../daemon/offline.ts")).indexBacklog(homeAt(folder)));
}
