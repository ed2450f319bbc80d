import { Option } from "@commander-js/extra-typings";
import { cancelTurn } from "../client/acp-calls.js";
import { AcpmuxError, hasReason, type Reason } from "../protocol/errors.js";
import { stateText } from "../protocol/row-text.js";
import type { PendingRequest, TurnResult } from "../protocol/rows.js";
import { shortfallOf } from "../protocol/states.js";
import type { Cli } from "./cli.js";
import { interrupted } from "./exit.js";
import { Narrator } from "./narrator.js";
import { oneLine, out } from "./output.js";
import { handleRequests, isForItsParent } from "./request-queue.js";
import { howToDecide, requestHeading } from "./show.js";
import { TurnSummary } from "./turn-summary.js";

export interface Turn {
  sessionId: string;
  name: string;
  promptId: string;
  afterSeq: number;
}

export interface StreamOptions {
  onPrompt?: "wait" | "deny";
  quiet?: boolean;
  /** In seconds. */
  timeout?: number;
}

export function onPromptOption() {
  return new Option("--on-prompt <action>", "wait for someone else to decide a request, or deny it").choices([
    "wait",
    "deny",
  ] as const);
}

/** Follows one turn to its end: the reply on stdout, all else on stderr, and its requests asked inline. */
export async function streamTurn(cli: Cli, turn: Turn, options: StreamOptions): Promise<void> {
  const { sessionId, name, promptId } = turn;
  const client = await cli.client();
  const reply: string[] = [];
  const narrator = new Narrator({
    reply: (text) => (cli.json ? reply.push(text) : out.write(text)),
    aside: (text, style) => options.quiet || cli.note(text, style),
  });
  const summary = new TurnSummary();
  let running = false;
  /** Whether the prompt went into a turn that was already running, and so ends with that turn. */
  let isSteered = false;
  let finish: (result: TurnResult) => void = () => {};
  const events = client.follow(sessionId, turn.afterSeq, (event) => {
    if (running && cli.json) summary.take(event);
    if (event.kind === "user_message" && event.steered && event.promptId === promptId)
      [running, isSteered] = [true, true];
    else if (event.kind === "turn_result" && (event.promptId === promptId || (isSteered && running))) finish(event);
    else if (event.kind === "turn_started") running ||= event.promptId === promptId;
    else if (event.kind === "turn_result" || (event.kind === "user_message" && event.promptId === promptId)) return;
    else if (running || ["agent_started", "chore", "warning"].includes(event.kind)) narrator.tell(event);
  });
  const pauses = new Set<string>();
  const requests = handleRequests(
    client,
    sessionId,
    (request, gone) => onRequest(cli, request, gone, { turn, options, narrator }),
    (row) => {
      // A turn that is paused once it runs says so in its transcript.
      if (row.paused && !pauses.has(row.paused.reason) && !running)
        cli.note(
          `${name} is ${stateText(row)}, so the prompt waits.${row.paused.reason === "editing" ? ` \`acpmux session queue ${name}\` shows the one that is held.` : ""}`,
          "yellow",
        );
      if (row.paused) pauses.add(row.paused.reason);
    },
  );
  let result: TurnResult;
  try {
    const ended = new Promise<TurnResult>((resolve, reject) => {
      finish = (event) => {
        events.stop();
        resolve(event);
      };
      process.once("SIGINT", () => reject(interrupted()));
      const tooLong = new AcpmuxError(
        "timeout",
        `${name}'s turn took more than ${options.timeout} s, and was cancelled.`,
      );
      if (options.timeout !== undefined)
        setTimeout(() => reject(tooLong), Math.min(options.timeout * 1000, 2 ** 31 - 1)).unref();
    });
    result = await Promise.race([ended, events.failed, requests.failed]);
  } catch (error) {
    if (!hasReason(error, "interrupted", "timeout")) throw error;
    await cancelTurn(client, sessionId, isSteered ? undefined : promptId);
    if (error.reason === "timeout") throw error;
    throw interrupted(`Cancelled the turn. \`acpmux send ${name}\` goes on from here.`);
  } finally {
    requests.stop();
    await requests.idle();
    out.endLine();
  }
  const { outcome, stopReason, error } = result;
  if (outcome !== "completed") {
    throw new AcpmuxError(
      (error?.reason ?? "turn.cancelled") as Reason,
      error?.message ??
        (running ? `${name}'s turn was cancelled.` : `The prompt was withdrawn before ${name} began it.`),
    );
  }
  if (stopReason !== "end_turn")
    cli.warn(`The turn stopped early: ${shortfallOf(result) ?? "unfinished"} (${stopReason}).`);
  if (!cli.json) return;
  const { usage } = await cli.persist("_acpmux/info", { sessionId });
  out.json({ sessionId, name, promptId, outcome, stopReason, text: reply.join(""), usage, ...summary.toolCalls });
}

async function onRequest(
  cli: Cli,
  request: PendingRequest,
  gone: AbortSignal,
  { turn, options, narrator }: { turn: Turn; options: StreamOptions; narrator: Narrator },
): Promise<void> {
  const { sessionId, permissionId } = request;
  const own = sessionId === turn.sessionId;
  const summary = `${requestHeading(request)}: ${oneLine(request.command ?? request.title)}`;
  const waiting = `${summary}${/[.?]$/.test(summary) ? "" : "."} ${request.note ? `${request.note} ` : ""}Decide it with ${howToDecide(request)}.`;
  if (!own && (await isForItsParent(cli, request))) return cli.note(`· ${summary}`);
  if (options.onPrompt === "deny") {
    await cli.call("_acpmux/permission_respond", { sessionId, permissionId }).catch((error) => {
      if (!hasReason(error, "permission.already_decided")) throw error;
    });
  } else if (cli.interactive && !options.onPrompt) {
    const { decideInline } = await import("./decide-inline.js");
    await narrator.holdDuring(() => decideInline(cli, request, gone));
  } else if (own && !options.onPrompt) throw new AcpmuxError("prompt.pending", waiting);
  // A descendant's request does not hold up this turn, whose agent is told of it and can say so.
  else cli.note(waiting, "yellow");
}
