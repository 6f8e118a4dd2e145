import { type Command, InvalidArgumentError } from "commander";
import type { Home } from "../home/layout.ts";
import type { InputOf, ResultOf, VerbName } from "../verbs/index.ts";
import { Client } from "./client.ts";
import { existingHome } from "./locate.ts";
import { print, printJson } from "./output.ts";

export interface Options {
  project?: string;
  json?: boolean;
}

type View<Result> = (result: Result) => string | Promise<string>;

/** What the commands are made with. */
export class Kit {
  readonly root: string;
  readonly program: Command;
  /** The command that runs, such as `kb show`. */
  #running = "";

  constructor(root: string, program: Command) {
    this.root = root;
    this.program = program;
    program.hook("preAction", (_, command) => {
      this.#running = command.parent === program ? command.name() : `${command.parent?.name()} ${command.name()}`;
    });
  }

  command(usage: string, summary: string, parent = this.program): Command {
    return parent.command(usage).description(summary);
  }

  get options(): Options {
    return this.program.opts<Options>();
  }

  home(command = this.#running): Home {
    return existingHome(this.options.project, command);
  }

  /** A reading command that is about to change something gives the name of that form. */
  client(command?: string): Client {
    return new Client(this.root, this.home(command));
  }

  /** Calls a verb and prints its result, as JSON or through `view`. */
  async show<Name extends VerbName>(name: Name, input: InputOf<Name>, view: View<ResultOf<Name>>): Promise<void> {
    await this.print(await this.client().call(name, input), view);
  }

  async print<Result>(result: Result, view: View<Result>): Promise<void> {
    if (this.options.json) printJson(result);
    else print(await view(result));
  }
}

export function wholeNumber(text: string): number {
  if (/^#?\d{1,15}$/.test(text)) return Number(text.replace("#", ""));
  throw new InvalidArgumentError("It must be a whole number.");
}

export function dollars(text: string): number {
  const amount = /^\$?\d+(\.\d+)?$/.test(text) ? Number(text.replace("$", "")) : 0;
  if (amount > 0) return amount;
  throw new InvalidArgumentError("It must be an amount in US dollars above 0, such as 5.");
}

/** Collects an option that is given more than once. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** The words of a command line as one text; `-` alone is standard input. */
export async function textOf(words: string[]): Promise<string> {
  if (words.length !== 1 || words[0] !== "-") return words.join(" ");
  return (await import("node:stream/consumers")).text(process.stdin);
}
