import type { Command } from "commander";
import { visible } from "./help.ts";

/** Each asks `internal complete`, and falls back to file names. */
export const SCRIPTS = {
  bash: `_relaygent() {
  local IFS=$'\\n'
  COMPREPLY=($(relaygent internal complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _relaygent relaygent`,
  zsh: `_relaygent() {
  local -a found
  found=(\${(f)"$(relaygent internal complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _relaygent relaygent`,
  fish: `function __relaygent
  set -l last (commandline -ct)
  set -l found (relaygent internal complete -- (commandline -opc)[2..] "$last" 2>/dev/null)
  if set -q found[1]; printf '%s\\n' $found; else; __fish_complete_path "$last"; end
end
complete -c relaygent -f -a '(__relaygent)'`,
};

/** What the last of `words` could be. `agents` is asked only where an agent's name is due. */
export async function complete(program: Command, words: string[], agents: () => Promise<string[]>): Promise<string[]> {
  const typed = words.at(-1) ?? "";
  let command = program;
  let given = 0;
  let awaited: Command["options"][number] | undefined;
  for (const word of words.slice(0, -1)) {
    const isValue = !!awaited;
    awaited = isValue
      ? undefined
      : [...command.options, ...program.options].find(
          ({ long, short, required }) => required && [long, short].includes(word),
        );
    if (isValue || word.startsWith("-") || (word === "help" && command === program)) continue;
    const inner = given ? undefined : visible(command).find((each) => each.name() === word);
    if (inner) command = inner;
    else given++;
  }
  const argument = command.registeredArguments[given];
  const isAgent = awaited
    ? ["--to <name>", "--agent <name>"].includes(awaited.flags)
    : ["name", "agent"].includes(argument?.name() ?? "") && command.parent?.name() !== "secrets";
  const candidates = async (): Promise<string[]> => {
    if (!awaited && typed.startsWith("-")) {
      return [...new Set([...command.options, ...program.options].flatMap(({ long }) => long ?? [])), "--help"];
    }
    if (isAgent) return agents().catch(() => []);
    return (awaited ?? argument)?.argChoices ?? (awaited || given ? [] : visible(command).map((each) => each.name()));
  };
  return (await candidates()).filter((each) => each.startsWith(typed));
}
