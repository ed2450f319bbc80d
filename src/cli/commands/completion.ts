import { Argument, type CommandUnknownOpts } from "@commander-js/extra-typings";
import { connect } from "../../client/connect.js";
import { examples, type Register } from "../cli.js";
import { out } from "../output.js";

/** Each asks `acpmux complete` for the candidates, and falls back to file names. */
const SCRIPTS = {
  bash: `_acpmux() {
  local word; COMPREPLY=()
  while IFS= read -r word; do COMPREPLY+=("$word"); done < <(acpmux complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _acpmux acpmux`,
  zsh: `_acpmux() {
  local -a found=(\${(f)"$(acpmux complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  compadd -a found || _files
}
compdef _acpmux acpmux`,
  fish: `complete -c acpmux -f -a '(acpmux complete -- (commandline -opc)[2..] (commandline -ct | string collect -a) 2>/dev/null)'
complete -c acpmux -s f -s i -l file -l image -l cwd -r -F`,
};

export const completionCommand: Register = (program, cli) => {
  program
    .command("completion")
    .description("Print the script that completes commands, options and session names in a shell")
    .addArgument(new Argument("<shell>").choices(["bash", "zsh", "fish"] as const))
    .addHelpText("after", examples('eval "$(acpmux completion bash)"', "acpmux completion fish | source"))
    .action((shell) => cli.result({ script: SCRIPTS[shell] }, SCRIPTS[shell]));

  program
    .command("complete", { hidden: true })
    .argument("[words...]")
    .action(async (words) => {
      const typed = words.pop() ?? "";
      for (const candidate of await candidates(program, words, typed))
        if (candidate.startsWith(typed)) out.line(candidate);
    });
};

async function candidates(command: CommandUnknownOpts, words: string[], typed: string): Promise<readonly string[]> {
  const optionCalled = (word?: string) =>
    word === undefined
      ? undefined
      : command.options.find(({ long, short, required }) => required && [long, short].includes(word));
  const operands = words.filter((word, index) => !word.startsWith("-") && !optionCalled(words[index - 1]));
  const [first = ""] = operands;
  const inner = command.commands.find((each) => [each.name(), ...each.aliases()].includes(first));
  if (inner) return candidates(inner, words.slice(words.indexOf(first) + 1), typed);
  const help = command.createHelp();
  const option = optionCalled(words.at(-1));
  if (option) return option.argChoices ?? liveValues(/<(\w+)/.exec(option.flags)?.[1]);
  if (typed.startsWith("-")) return [...help.visibleOptions(command).flatMap(({ long }) => long ?? []), "--json"];
  if (command.commands.length > 0) return help.visibleCommands(command).map((each) => each.name());
  const expected = command.registeredArguments;
  const argument = expected[operands.length] ?? expected.find(({ variadic }) => variadic);
  return argument?.argChoices ?? liveValues(argument?.name());
}

/** Completing never starts a daemon. */
async function liveValues(kind: string | undefined): Promise<string[]> {
  const client = await connect({ start: false }).catch(() => undefined);
  if (!client) return [];
  if (kind === "key") return (await client.call("_acpmux/settings/list", {})).settings.map(({ key }) => key);
  if (kind === "host") return (await client.call("_acpmux/host/list", {})).hosts.map(({ name }) => name);
  if (kind === "harness") return (await client.call("_acpmux/harnesses", {})).harnesses.map(({ name }) => name);
  return kind?.startsWith("session")
    ? (await client.call("_acpmux/sessions", {})).sessions.map(({ name }) => name)
    : [];
}
