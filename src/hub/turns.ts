import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { Response } from "../harness/acp-link.js";
import { AcpmuxError, asAcpmuxError } from "../protocol/errors.js";
import type { Attribution } from "../protocol/events.js";
import { textAt } from "../protocol/json.js";
import { LIMITS } from "../protocol/limits.js";
import type { TurnResult } from "../protocol/rows.js";
import type { Store } from "../store/store.js";
import type { Table } from "../store/table.js";
import type { Agent } from "./agent.js";
import { relaunchNeed } from "./agent-controls.js";
import { signInFailure } from "./agent-failure.js";
import type { Agents, Ending } from "./agents.js";
import type { ConfigFile } from "./config.js";
import type { Launcher } from "./launcher.js";
import type { ModeGuard } from "./mode-guard.js";
import type { Prompts } from "./prompts.js";
import type { Session } from "./session.js";
import type { Sessions } from "./sessions.js";
import type { UserSettings } from "./settings.js";
import { Slots } from "./slots.js";
import { handover } from "./transcript.js";

export interface Receipt {
  promptId: string;
  afterSeq: number;
}

type Message = { prompt: ContentBlock[] } & Attribution;
type Outcome = Omit<TurnResult, "promptId">;

export interface TurnsParts {
  agents: Agents;
  config: ConfigFile;
  guard: ModeGuard;
  launcher: Launcher;
  prompts: Prompts;
  sessions: Sessions;
  store: Store;
  world: UserSettings;
}

/** Each session's queue of prompts, run one turn at a time. Harnesses disagree on what a second prompt mid-turn does. */
export class Turns extends EventEmitter<{ ended: [session: Session, result: TurnResult, response?: unknown] }> {
  readonly slots: Slots;
  private readonly messages: Table<Message>;
  private readonly receipts: Table<Receipt>;
  private readonly launching = new WeakSet<Session>();
  /** False while recovering and while shutting down, when no turn may begin. */
  private open = false;

  constructor(private readonly parts: TurnsParts) {
    super();
    const { agents, guard, prompts, sessions, store, world } = parts;
    this.slots = new Slots(world, (session) => this.advance(session));
    this.messages = store.table("queue");
    this.receipts = store.table("receipts");
    agents.on("response", (session, id, response) => {
      if (session.record.turn && id === requestId(session.record.turn)) this.answered(session, response);
    });
    agents.on("gone", (session, ending) => this.agentGone(session, ending));
    guard.on("settled", (session) => this.advance(session));
    prompts.on("opened", ({ parent }) => parent && this.slots.admit(parent));
    world.on("changed", () => {
      for (const session of sessions.all()) this.slots.admit(session);
    });
  }

  /** Goes on with what the last daemon left. */
  resume(): void {
    const unfinished = this.parts.sessions.all().filter(({ record }) => record.turn || record.queue.length > 0);
    for (const session of unfinished) {
      if (session.record.turn) this.slots.take(session, { force: true });
      if (session.record.turn?.cancelling) this.endIfCancelIsIgnored(session);
    }
    this.open = true;
    for (const session of unfinished) this.advance(session);
  }

  pause(): void {
    this.open = false;
  }

  /** Queues a prompt, unless one with that id has been queued before. Only an id that is given is remembered. */
  submit(session: Session, prompt: string | ContentBlock[], from: Attribution, id?: string): Receipt {
    const earlier = id === undefined ? undefined : this.receipts.get(keyOf(session, id));
    if (earlier) return earlier;
    const { record } = session;
    if (record.queue.length >= LIMITS.queuedPrompts) {
      throw new AcpmuxError(
        "session.queue_full",
        `${session.name} already has ${LIMITS.queuedPrompts} prompts queued. Wait for it, or stop it to drop them.`,
      );
    }
    const receipt = { promptId: id ?? randomUUID(), afterSeq: this.parts.store.journal.lastSeq(record.log) };
    const key = keyOf(session, receipt.promptId);
    if (id !== undefined) this.receipts.put(key, receipt);
    this.messages.put(key, { prompt: typeof prompt === "string" ? [{ type: "text", text: prompt }] : prompt, ...from });
    record.queue.push(receipt.promptId);
    record.stoppedBy = undefined;
    record.news = undefined;
    this.parts.sessions.save(session);
    if (record.awaitsTrust) this.parts.prompts.askForTrust(session);
    this.advance(session);
    return receipt;
  }

  /** Cancels the named prompt, else the running turn, else the prompt that is next. */
  cancel(session: Session, promptId = session.record.turn?.promptId ?? session.record.queue[0]): void {
    const { record, agent } = session;
    if (promptId !== undefined && record.queue.includes(promptId)) {
      this.dequeue(session, [promptId], { outcome: "cancelled", stopReason: "cancelled" });
      return;
    }
    if (!agent?.record.ready || record.turn?.promptId !== promptId || record.turn?.cancelling) return;
    agent.link.notify("session/cancel", { sessionId: record.conversation?.id });
    this.parts.prompts.withdrawAll(session, "the turn was cancelled");
    if (!record.turn) return;
    record.turn.cancelling = true;
    this.parts.sessions.save(session);
    this.endIfCancelIsIgnored(session);
  }

  dropQueue(session: Session, outcome: Outcome): void {
    this.dequeue(session, [...session.record.queue], outcome);
  }

  forget(session: Session): void {
    this.receipts.deleteUnder(session.id);
  }

  /** Takes the session one step nearer to its next turn. It is safe to call at any time. */
  advance(session: Session): void {
    const { record, agent } = session;
    if (!this.open || record.turn || record.awaitsTrust || this.launching.has(session)) return;
    if (record.queue.length === 0) return void this.slots.release(session);
    if (!this.slots.take(session) || agent?.settling) return;
    if (!agent?.record.ready) void this.launch(session);
    else if (!relaunchNeed(session, agent)) this.begin(session, agent);
    else void this.parts.agents.end(session, { why: "it is restarted for its new mode", outcome: "cancelled" });
  }

  private async launch(session: Session): Promise<void> {
    this.launching.add(session);
    try {
      await this.parts.launcher.ensure(session);
    } catch (error) {
      const { reason, message } = asAcpmuxError(error);
      // A stop has dropped the queue already, so what is in it now came later and gets a start of its own.
      if (reason !== "session.stopped" && this.open)
        this.dropQueue(session, { outcome: "failed", error: { reason, message } });
    }
    this.launching.delete(session);
    this.advance(session);
  }

  private begin(session: Session, agent: Agent): void {
    const { sessions, store } = this.parts;
    const { record } = session;
    const promptId = record.queue.shift();
    const message = promptId === undefined ? undefined : this.takeMessage(session, promptId);
    if (promptId === undefined || !message || !record.conversation) return;
    const history = record.conversation.prompted ? "" : handover(store.journal, session);
    sessions.log(session, { kind: "user_message", promptId, ...message });
    record.turn = { promptId, startSeq: sessions.log(session, { kind: "turn_started", promptId }) };
    record.conversation.prompted = true;
    agent.record.replaying = undefined;
    agent.putBacks = 0;
    sessions.save(session);
    const prompt = history ? [{ type: "text", text: history }, ...message.prompt] : message.prompt;
    agent.link.begin(requestId(record.turn), "session/prompt", { sessionId: record.conversation.id, prompt });
  }

  private answered(session: Session, response: Response): void {
    const stopReason = response.error ? undefined : (textAt(response.result, "stopReason") ?? "end_turn");
    if (stopReason === "cancelled" || (response.error && session.record.turn?.cancelling)) {
      this.finish(session, { outcome: "cancelled", stopReason: "cancelled" });
    } else if (response.error) {
      const { reason, message } =
        signInFailure(session, response.error) ??
        new AcpmuxError("turn.failed", `${session.name}'s turn failed: ${response.error.message.slice(0, 2000)}`);
      this.finish(session, { outcome: "failed", error: { reason, message } });
    } else this.finish(session, { outcome: "completed", stopReason }, response.result);
  }

  private agentGone(session: Session, { why, outcome }: Ending): void {
    const { turn } = session.record;
    if (!turn) return void this.advance(session);
    if (outcome === "cancelled" || (turn.cancelling && outcome === "failed")) {
      const error = { reason: "turn.cancelled", message: `${session.name}'s turn was cancelled: ${why}.` };
      return void this.finish(session, { outcome: "cancelled", stopReason: "cancelled", error });
    }
    const what = outcome === "failed" ? "failed" : "has an unknown outcome and was not repeated";
    const message = `${session.name}'s turn ${what}: ${why}. Its next prompt resumes it.`;
    this.finish(session, { outcome, error: { reason: "turn.failed", message } });
  }

  private finish(session: Session, outcome: Outcome, response?: unknown): void {
    const { turn } = session.record;
    if (!turn) return;
    session.record.turn = undefined;
    this.report(session, { promptId: turn.promptId, ...outcome }, turn.startSeq, response);
    // Back of the line, so that a child with a long queue does not starve its siblings.
    this.slots.release(session);
    this.advance(session);
  }

  private dequeue(session: Session, promptIds: string[], outcome: Outcome): void {
    const { record } = session;
    record.queue = record.queue.filter((queued) => !promptIds.includes(queued));
    for (const promptId of promptIds) {
      const message = this.takeMessage(session, promptId);
      // It never ran, but what was typed is kept.
      if (message) this.parts.sessions.log(session, { kind: "prompt_dropped", promptId, ...message });
      this.report(session, { promptId, ...outcome }, record.lastTurn?.startSeq ?? 0);
    }
    this.advance(session);
  }

  private report(session: Session, result: TurnResult, startSeq: number, response?: unknown): void {
    session.record.lastTurn = { ...result, startSeq };
    this.parts.sessions.log(session, { kind: "turn_result", ...result });
    this.parts.sessions.save(session);
    this.emit("ended", session, result, response);
  }

  private takeMessage(session: Session, promptId: string): Message | undefined {
    const message = this.messages.get(keyOf(session, promptId));
    this.messages.delete(keyOf(session, promptId));
    return message;
  }

  private endIfCancelIsIgnored(session: Session): void {
    const { turn } = session.record;
    setTimeout(() => {
      if (session.record.turn !== turn) return;
      void this.parts.agents.end(session, { why: "the agent ignored the cancel and was ended", outcome: "cancelled" });
    }, this.parts.config.timeoutMs("cancelSeconds"));
  }
}

function keyOf(session: Session, promptId: string): string {
  return `${session.id}/${promptId}`;
}

/** The same for every daemon, so that the next one knows the response when it comes. */
function requestId(turn: { startSeq: number }): string {
  return `turn-${turn.startSeq}`;
}
