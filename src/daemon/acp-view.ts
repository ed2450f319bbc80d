import type { PromptResponse, SessionUpdate, StopReason } from "@agentclientprotocol/sdk";
import type { HubForHandlers } from "../hub/hub.js";
import type { Session } from "../hub/session/session.js";
import type { Receipt } from "../hub/turns/prompt-queue.js";
import { AcpmuxError, type Reason } from "../protocol/errors.js";
import type { SessionEvent } from "../protocol/events.js";
import type { TurnResult } from "../protocol/rows.js";
import type { Connection } from "./connection.js";
import { Dialogs } from "./dialogs.js";
import { type Deliver, follow } from "./follow.js";

const STOP_REASONS: StopReason[] = ["end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled"];

const views = new WeakMap<Connection, AcpView>();

export function acpViewOf(hub: HubForHandlers, connection: Connection): AcpView {
  const view = views.get(connection) ?? new AcpView(hub, connection);
  views.set(connection, view);
  return view;
}

/** What a plain ACP client sees of the journal: `session/update`s, a prompt's response, and dialogs. */
class AcpView {
  private readonly dialogs: Dialogs;
  private readonly followed = new Set<Session>();
  /** Turns that a `session/prompt` of this connection streams itself. */
  private readonly ownTurns = new Set<string>();
  private readonly unanswered = new Set<{ session: Session; promptId: string }>();

  constructor(
    private readonly hub: HubForHandlers,
    private readonly connection: Connection,
  ) {
    this.dialogs = new Dialogs(hub, connection);
  }

  /** Follows a session from `afterSeq`, and resolves once what the journal holds now has been sent. */
  open(session: Session, afterSeq: number): Promise<void> {
    const { journal } = this.hub.views;
    const { journalId } = session.record;
    const [newest] =
      afterSeq < journal.committedSeq(journalId)
        ? journal.page(journalId, { afterSeq, newest: true, limit: 1 }).events
        : [];
    this.followed.add(session);
    let inOwnTurn = false;
    return new Promise<void>((resolve) => {
      const stop = follow(journal, session, afterSeq, this.connection, (event) => {
        if (event.kind === "user_message") inOwnTurn = this.ownTurns.has(`${session.id}/${event.promptId}`);
        if (!inOwnTurn) forward(this.connection, session.id, event);
        if (event.kind === "turn_result" && this.ownTurns.delete(`${session.id}/${event.promptId}`)) inOwnTurn = false;
        if (newest && event.seq >= newest.seq) resolve();
      });
      this.connection.keep(`acp ${session.id}`, stop);
      // An agent's last message is held until it is whole, so its replay may end before the newest event.
      if (!newest || this.connection.isAgent) resolve();
    }).then(() => void setImmediate(() => this.dialogs.offerFor(session)));
  }

  /** Follows it once the response has left, as a client drops updates for a session that it does not know yet. */
  openNew(session: Session, afterSeq: number): void {
    this.followed.add(session);
    this.hub.views.afterCommit(() => setImmediate(() => void this.open(session, afterSeq)));
  }

  /** The prompts that this client has sent a session and still waits on, the newest first. */
  promptsTo(session: Session): string[] {
    return [...this.unanswered].flatMap((each) => (each.session === session ? each.promptId : [])).reverse();
  }

  close(session: Session): void {
    this.followed.delete(session);
    this.connection.keep(`acp ${session.id}`, undefined);
    this.dialogs.stopFor(session);
  }

  /** Streams one turn, from the journal if it has already run, and resolves with its response. */
  streamTurn(session: Session, { promptId, afterSeq }: Receipt): Promise<PromptResponse> {
    const { connection, hub } = this;
    if (this.followed.has(session)) this.ownTurns.add(`${session.id}/${promptId}`);
    this.dialogs.offerFor(session);
    const waiting = { session, promptId };
    this.unanswered.add(waiting);
    return streamTurn(connection, session.id, promptId, (deliver) =>
      follow(hub.views.journal, session, afterSeq, connection, deliver),
    ).finally(() => this.unanswered.delete(waiting));
  }
}

/** Sends one turn's updates from the events that `subscribe` delivers, and resolves with its response. */
export async function streamTurn(
  connection: Connection,
  sessionId: string,
  promptId: string,
  subscribe: (deliver: Deliver) => () => void,
): Promise<PromptResponse> {
  let running = false;
  const result = await new Promise<TurnResult>((resolve) => {
    const finish = () => {
      stop();
      connection.closed.removeEventListener("abort", finish);
    };
    const stop = subscribe((event) => {
      if (event.kind === "turn_started") running = event.promptId === promptId;
      if (running && event.kind !== "user_message") forward(connection, sessionId, event);
      if (event.kind !== "turn_result" || event.promptId !== promptId) return;
      finish();
      resolve(event);
    });
    connection.closed.addEventListener("abort", finish);
  });
  if (result.outcome === "cancelled") return { stopReason: "cancelled" };
  if (result.error) throw new AcpmuxError(result.error.reason as Reason, result.error.message);
  return { stopReason: STOP_REASONS.find((known) => known === result.stopReason) ?? "end_turn" };
}

function forward(connection: Connection, sessionId: string, event: SessionEvent): void {
  const _meta = { acpmux: { seq: event.seq, promptId: event.kind === "user_message" ? event.promptId : undefined } };
  for (const update of updatesFor(event)) connection.notify("session/update", { sessionId, update, _meta });
}

function updatesFor(event: SessionEvent): SessionUpdate[] {
  if (event.kind === "user_message")
    return event.prompt.map((content) => ({ sessionUpdate: "user_message_chunk", content }));
  if (event.kind === "level_changed" && event.mode && event.change !== "started") {
    return [{ sessionUpdate: "current_mode_update", currentModeId: event.mode }];
  }
  // The level is what says which mode a session is in, not what its harness last claimed.
  return event.kind === "update" && event.update.sessionUpdate !== "current_mode_update" ? [event.update] : [];
}
