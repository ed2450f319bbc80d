import type { Command } from "@commander-js/extra-typings";
import type { Client } from "../client/client.js";
import { connect } from "../client/connect.js";
import { AcpmuxError, hasReason } from "../protocol/errors.js";
import type { MethodName, Params, Result } from "../protocol/methods/index.js";
import { VERSION } from "../protocol/version.js";
import { ownProgram } from "../system/programs.js";
import { reportDaemonProblems } from "./daemon-problems.js";
import { note, out } from "./output.js";

/** Each file in `commands/` exports one. */
export type Register = (program: Command, cli: Cli) => void;

export interface GlobalOptions {
  json?: boolean;
  passphraseStdin?: boolean;
}

/** Long enough for the longest `run`. The key is revoked when the command ends. */
const OWN_KEY_SECONDS = 7 * 86_400;

/** What every command has: the daemon, the way to become the person, and the choice of text or JSON. */
export class Cli {
  private own: Promise<Client> | undefined;
  private person: Promise<Client> | undefined;
  private checkProblemsAtEnd: (() => Promise<void>) | undefined;

  constructor(private readonly options: () => GlobalOptions) {}

  get json(): boolean {
    return this.options().json === true;
  }

  get passphraseOnStdin(): boolean {
    return this.options().passphraseStdin === true;
  }

  get insideAgent(): boolean {
    return Boolean(process.env.ACPMUX_SESSION_ID || process.env.ACPMUX_SESSION_TOKEN);
  }

  /** Whether there is someone to ask. An agent's shell may have a terminal, but no person sits at it. */
  get interactive(): boolean {
    return !this.insideAgent && process.stderr.isTTY === true && process.stdin.isTTY === true;
  }

  /** Whether the command may draw on the terminal. */
  get ownsTerminal(): boolean {
    return this.interactive && !this.json && process.stdout.isTTY === true && process.env.TERM !== "dumb";
  }

  /** The connection that the command started with. */
  client(): Promise<Client> {
    this.own ??= this.connectUpgrading().then(async (client) => {
      const { version, configProblem, problems = [] } = await client.greeting();
      this.checkProblemsAtEnd = reportDaemonProblems(client, problems, (problem) => this.warn(problem));
      if (configProblem) this.warn(configProblem);
      if (version !== VERSION) {
        this.warn(
          `The daemon is ${version} and this command is ${VERSION}. \`acpmux daemon stop\` replaces it; no turn is lost.`,
        );
      }
      return client;
    });
    return this.own;
  }

  /** Calls a method. If that needs the person and they can be asked, it asks once for the passphrase and calls again. */
  async call<Name extends MethodName>(method: Name, params: Params<Name>): Promise<Result<Name>> {
    const client = await (this.passphraseOnStdin && !this.insideAgent
      ? this.asPerson()
      : (this.person ?? this.client()));
    try {
      return await client.call(method, params);
    } catch (error) {
      if (this.person || !hasReason(error, "permission.person_required", "settings.user_only", "host.locked"))
        throw error;
      if (!this.interactive) throw new AcpmuxError(error.reason, error.message + (await this.howToProve()));
      this.note("To be asked only once a day, work in `acpmux unlock --day`.");
      return (await this.asPerson()).call(method, params);
    }
  }

  /** For a call that is safe to repeat: it outlasts a restart of the daemon. */
  async persist<Name extends MethodName>(method: Name, params: Params<Name>): Promise<Result<Name>> {
    return (await this.client()).persist(() => this.call(method, params));
  }

  /** For a default of this command's own, which is no reason to refuse an older daemon. */
  async ifSupported<Value>(method: MethodName, field: string, value: Value): Promise<Value | undefined> {
    return (await (await this.client()).greeting()).supports?.[method]?.includes(field) ? value : undefined;
  }

  asPerson(): Promise<Client> {
    this.person ??= this.unlock(OWN_KEY_SECONDS).then(
      ({ key }) => connect({ personKey: key }),
      (error) => {
        this.person = undefined;
        throw error;
      },
    );
    return this.person;
  }

  async unlock(seconds: number): Promise<Result<"_acpmux/person/unlock">> {
    const { provePerson } = await import("./person.js");
    return provePerson(this, seconds);
  }

  /** Prints `value` under `--json`, else lets `human` print. */
  result(value: unknown, human: string | (() => void)): void {
    if (this.json) out.json(value);
    else if (typeof human === "string") out.line(human);
    else human();
  }

  /** Under `--json`, stderr holds nothing but an error. */
  note(text: string, style?: Parameters<typeof note>[1]): void {
    if (!this.json) note(text, style);
  }

  warn(text: string): void {
    this.note(`warning: ${text}`, "yellow");
  }

  /** For a list that would otherwise look complete. */
  async warnOfHosts(): Promise<void> {
    for (const problem of (await (await this.client()).greeting()).hostProblems ?? []) this.warn(problem);
  }

  async close(): Promise<void> {
    const person = await this.person?.catch(() => undefined);
    await person?.call("_acpmux/person/lock", {}).catch(() => {});
    await this.checkProblemsAtEnd?.();
  }

  /** After an upgrade, the first command replaces a daemon that was started on demand. Its agents go on. */
  private async connectUpgrading(): Promise<Client> {
    const client = await connect();
    const { version, program, actor } = await client.greeting();
    if (version === VERSION || program !== ownProgram("acpmux") || (actor !== "local" && actor !== "person"))
      return client;
    await (await import("./stop-daemon.js")).stopDaemon(client);
    client.close();
    return connect();
  }

  private async howToProve(): Promise<string> {
    if (this.insideAgent) return "";
    const { enrolled, keyRejected } = await (await this.client()).greeting();
    if (keyRejected) return " ACPMUX_PERSON_KEY is wrong or has expired.";
    return enrolled
      ? " A script can use --passphrase-stdin."
      : " Nobody is enrolled yet: run `acpmux person setup` first.";
  }
}

export function examples(...lines: string[]): string {
  return `\nExample${lines.length > 1 ? "s" : ""}:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}
