/** Proving to be the person, and enrolling as them. */
import type { Client } from "../client/client.js";
import { AcpmuxError, hasReason } from "../protocol/errors.js";
import type { Result } from "../protocol/methods/index.js";
import { usageError } from "./exit.js";

/** As much of a command as proving the person takes. */
interface Asker {
  readonly passphraseOnStdin: boolean;
  readonly interactive: boolean;
  client(): Promise<Client>;
  asPerson(): Promise<Client>;
  note(text: string): void;
}

const MIN_PASSPHRASE = 8;

/** A command that has enrolled the person does not ask them again. */
let justChosen: string | undefined;

export async function readPassphrase(cli: Asker, message: string): Promise<string> {
  if (cli.passphraseOnStdin) return nextStdinLine();
  if (!cli.interactive) throw usageError("There is no terminal to ask for the passphrase on. Use --passphrase-stdin.");
  return (await import("./ask.js")).text(message, { secret: true });
}

let stdinLines: Promise<string[]> | undefined;

/** Some commands take two lines: this passphrase, then the new one or a host's. */
async function nextStdinLine(): Promise<string> {
  stdinLines ??= import("node:stream/consumers").then(async ({ text }) => (await text(process.stdin)).split(/\r?\n/));
  const line = (await stdinLines).shift();
  if (!line) throw usageError("--passphrase-stdin found no passphrase. Pipe it in, on a line of its own.");
  return line;
}

export async function provePerson(cli: Asker, seconds: number): Promise<Result<"_acpmux/person/unlock">> {
  const client = await cli.client();
  const { enrolled } = await client.call("_acpmux/status", {});
  if (!enrolled && cli.interactive) cli.note("This needs the person, and nobody is enrolled yet.");
  if (!enrolled && cli.interactive) await enrol(cli, {});
  const passphrase = justChosen ?? (await readPassphrase(cli, "acpmux passphrase"));
  return client.call("_acpmux/person/unlock", { passphrase, seconds });
}

export async function enrol(cli: Asker, { endAgents }: { endAgents?: boolean }): Promise<void> {
  const own = await cli.client();
  const { enrolled } = await own.call("_acpmux/status", {});
  const client = enrolled && (await own.greeting()).actor === "local" ? await cli.asPerson() : own;
  const passphrase = await newPassphrase(cli);
  try {
    await client.call("_acpmux/person/setup", { passphrase, endAgents });
  } catch (error) {
    if (!hasReason(error, "person.agents_alive") || !cli.interactive) throw error;
    const { confirm } = await import("./ask.js");
    if (!(await confirm("Agents are running. End them now? Their sessions resume on the next prompt.", true)))
      throw error;
    await client.call("_acpmux/person/setup", { passphrase, endAgents: true });
  }
  justChosen = passphrase;
}

async function newPassphrase(cli: Asker): Promise<string> {
  const passphrase = await readPassphrase(cli, `Choose a passphrase (${MIN_PASSPHRASE} characters or more)`);
  if (passphrase.length < MIN_PASSPHRASE)
    throw usageError(`A passphrase has at least ${MIN_PASSPHRASE} characters. Nothing was changed.`);
  if (cli.passphraseOnStdin || (await readPassphrase(cli, "The same again")) === passphrase) return passphrase;
  throw new AcpmuxError("person.wrong_passphrase", "The two differ. Nothing was changed; try again.");
}
