import { spawn } from "node:child_process";
import { once } from "node:events";
import type { SessionEvent } from "../protocol/events.js";
import type { Params } from "../protocol/methods/index.js";
import { noticeOf } from "../transcript/wording.js";
import type { Cli } from "./cli.js";

/** A sandbox as an agent would get it, in which this command runs programs on its own terminal. */
export class OpenSandbox {
  private seen = 0;

  private constructor(
    private readonly cli: Cli,
    readonly sessionId: string,
  ) {}

  static async open(cli: Cli, params: Omit<Params<"_acpmux/sandbox/open">, "pid">): Promise<OpenSandbox> {
    const { sessionId } = await cli.call("_acpmux/sandbox/open", { ...params, pid: process.pid });
    await cli.persist("_acpmux/wait", { sessionIds: [sessionId] });
    return new OpenSandbox(cli, sessionId);
  }

  /** What has happened in the session since the last call. */
  async news(): Promise<SessionEvent[]> {
    const { events } = await this.cli.persist("_acpmux/events", { sessionId: this.sessionId, afterSeq: this.seen });
    this.seen = events.at(-1)?.seq ?? this.seen;
    return events;
  }

  /** Says what was left out, what was refused, and why a setup failed. */
  tell(events: SessionEvent[]): void {
    const isNews = (event: SessionEvent) =>
      ["warning", "network_refused"].includes(event.kind) || (event.kind === "chore" && event.status === "failed");
    for (const notice of events.filter(isNews).flatMap((event) => noticeOf(event) ?? []))
      this.cli.warn([notice.text, notice.detail].filter(Boolean).join("\n"));
  }

  /** Resolves with the exit code. A check's output goes to stderr, so that stdout keeps the command's own result. */
  async run(argv: string[], { asAgent }: { asAgent: boolean }): Promise<number> {
    const {
      argv: [program = "", ...args],
      env,
      cwd,
    } = await this.cli.call("_acpmux/sandbox/command", { sessionId: this.sessionId, argv, asAgent });
    const ignore = () => {};
    // Ctrl-C ends the sandbox, after which this command tidies up.
    process.on("SIGINT", ignore);
    const [code] = await once(
      spawn(program, args, { env, cwd, stdio: asAgent ? "inherit" : ["ignore", 2, 2] }),
      "exit",
    );
    process.off("SIGINT", ignore);
    return code ?? 130;
  }

  /** Resolves with why its checkout was kept, if it was. */
  async close(force: boolean): Promise<string[]> {
    return (await this.cli.call("_acpmux/remove", { sessionId: this.sessionId, force: force || undefined })).kept ?? [];
  }
}
