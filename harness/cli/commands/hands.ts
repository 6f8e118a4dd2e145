import { Argument, Option } from "commander";
import type { EnableOptions } from "../enable.ts";
import type { MailOptions } from "../enable-mail.ts";
import type { Kit } from "../kit.ts";

export function addHandsCommands(kit: Kit): void {
  kit.program.commandsGroup("Hands:");
  const enable = kit.command("enable", "give the agent a desktop, a browser or a mailbox");
  const install = ["--install", "install what is missing without asking"] as const;
  kit
    .command("desktop", "let it see a screen, click and type", enable)
    .addOption(new Option("--display <kind>", "on Linux, one of its own or yours").choices(["virtual", "real"]))
    .option(...install)
    .action(async (options: EnableOptions) => (await import("../enable.ts")).enableDesktop(kit, options));
  kit
    .command("browser", "let it use Chromium, with a profile of its own", enable)
    .option(...install)
    .action(async (options: EnableOptions) => (await import("../enable.ts")).enableBrowser(kit, options));
  kit
    .command("mail", "let it read and send mail; the password is asked for, or read from standard input", enable)
    .option("--address <address>", "the mailbox's address")
    .option("--imap <host[:port]>", "the IMAP server")
    .option("--smtp <host[:port]>", "the SMTP server")
    .option("--user <name>", "the login, if it is not the address")
    .option("--gmail [file]", "use the Gmail API, with the JSON file of your OAuth client")
    .option("--allow <list>", "addresses and domains, apart by commas, that may wake it and be written to")
    .action(async (options: MailOptions) => (await import("../enable-mail.ts")).enableMail(kit, options));
  kit
    .command("disable", "take one of them away again; its settings are kept")
    .addArgument(new Argument("<group>").choices(["desktop", "browser", "mail"]))
    .action(async (group: "desktop" | "browser" | "mail") => (await import("../enable.ts")).disable(kit, group));
  kit.program.command("internal-browser <folder>", { hidden: true }).action(async (folder: string) => {
    await (await import("../../lib/proxy.ts")).honourProxy();
    await (await import("../../tools/browser/server.ts")).serveBrowser(folder);
  });
}
