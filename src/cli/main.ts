#!/usr/bin/env node
import { Command, CommanderError } from "@commander-js/extra-typings";
import { type AcpmuxError, asAcpmuxError } from "../protocol/errors.js";
import { VERSION } from "../protocol/version.js";
import { Cli, examples, type GlobalOptions } from "./cli.js";
import { runCommand } from "./commands/run.js";
import { sendCommand } from "./commands/send.js";
import { EXIT, exitCodeOf, usageError } from "./exit.js";
import { withUnitsJoined } from "./input.js";
import { err, note, out } from "./output.js";

const program = new Command("acpmux");
// An error in the arguments can come before `--json` has been parsed.
const wantsJson = () =>
  process.argv.slice(0, process.argv.includes("--") ? process.argv.indexOf("--") : undefined).includes("--json");
const cli = new Cli(() => program.opts() as GlobalOptions);

program
  .description("tmux for coding agents: named sessions that outlive your terminal and run teams of sub-sessions.")
  .version(VERSION)
  .option("--json", "print JSON")
  .option("--passphrase-stdin", "act as the person, with the passphrase on stdin")
  .addHelpText("after", examples("acpmux demo", 'acpmux run -m claude "Explain this repository"', "acpmux help run"))
  .configureOutput({ outputError: () => {} })
  .exitOverride()
  .helpCommand("help [command]", "Show a command's options, with an example");

/** Scripts call `send` and `run` in loops, so those two start without loading the other commands. */
async function registerCommands(args: string[]): Promise<void> {
  const name = args.find((arg) => arg !== "--json");
  if (name === "send") return sendCommand(program, cli);
  if (name === "run") return runCommand(program, cli);
  const { COMMAND_GROUPS } = await import("./commands/index.js");
  for (const [heading, commands] of Object.entries(COMMAND_GROUPS)) {
    program.commandsGroup(heading);
    for (const register of commands) register(program, cli);
  }
}

function report(error: AcpmuxError): number {
  out.endLine();
  if (wantsJson()) err.json({ error: { reason: error.reason, message: error.message } });
  else note(`acpmux: ${error.message}`, "red");
  return exitCodeOf(error);
}

async function main(): Promise<number> {
  try {
    const args = withUnitsJoined(process.argv.slice(2));
    await registerCommands(args);
    // Not commander's default command, which would take a misspelt one for its argument.
    const words = args.every((arg) => arg === "--json") ? ["overview", ...args] : args;
    // Commander's own help command reads only the first name.
    await program.parseAsync(words[0] === "help" && words.length > 2 ? [...words.slice(1), "--help"] : words, {
      from: "user",
    });
    out.endLine();
    return Number(process.exitCode ?? EXIT.done);
  } catch (error) {
    if (!(error instanceof CommanderError)) return report(asAcpmuxError(error));
    if (error.exitCode === 0) return EXIT.done;
    if (error.code === "commander.help") return EXIT.usage;
    const problem = error.message
      .replace(/^error: (.)/, (_, first) => first.toUpperCase())
      .replace(/\n\((.*)\)/, ". $1");
    return report(usageError(`${problem}${/[.?]$/.test(problem) ? "" : ". Add --help for the usage."}`));
  } finally {
    await cli.close();
  }
}

// A reader that has had enough, such as `head`, is no error.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => process.exit(EXIT.done));
// No await at the top level: the chunks that a command loads import this one, and would wait for it to end.
void main().then((code) => process.stderr.write("", () => process.stdout.write("", () => process.exit(code))));
