import { randomUUID } from "node:crypto";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { assertMayStillSend } from "../../authority/life-cycle.js";
import type { Devices } from "../../identity/devices.js";
import { AcpmuxError, asAcpmuxError } from "../../protocol/errors.js";
import { promptText } from "../../protocol/events.js";
import type { Cap } from "../../protocol/levels.js";
import { LIMITS } from "../../protocol/limits.js";
import type { Table } from "../../store/table.js";
import { clock } from "../../system/clock.js";
import { isToolProgress, replyText } from "../../transcript/updates.js";
import { maskSecrets } from "../secrets.js";
import type { Uses } from "../services.js";
import type { SentPrompt } from "../session/changes.js";
import { attribution, type Caller, type Session } from "../session/session.js";
import { FROM_THE_DAEMON } from "./prompt-text.js";

/** As long as the subject of a commit should be. */
const FIRST_WORDS_CHARS = 72;

export interface Receipt {
  promptId: string;
  afterSeq: number;
}

/** Whoever can send a prompt: a caller, or the daemon with a notice of its own. */
export type Sender = Caller | { kind: "daemon" };

export interface Sending {
  /** Only an id that is given is remembered, so that the prompt never runs twice. */
  promptId?: string;
  /** The session whose words these are, where someone else sends them. */
  author?: string;
  /** The prompt quotes an agent or a program, so no harness may read a command or a file's name into it. */
  literal?: boolean;
  retry?: boolean;
  /** The prompt goes before all that is queued. */
  now?: boolean;
}

/** A stored format. `remote` is what is needed to check a remote sender again. */
type Queued = SentPrompt & { remote?: { deviceId: string; cap?: Cap } };

/** The prompts that wait for their turn. A session's record holds only their ids, so that it stays small. */
export class PromptQueue {
  private readonly prompts: Table<Queued>;
  private readonly receipts: Table<Receipt & { at: number }>;

  constructor(
    private readonly services: Uses<"sessions" | "settings" | "store">,
    private readonly devices: Devices,
  ) {
    this.prompts = services.store.table("queue");
    this.receipts = services.store.table("receipts");
  }

  /** Queues a prompt, unless one with that id has been queued before. */
  add(
    sender: Sender,
    session: Session,
    prompt: string | ContentBlock[],
    { promptId: id, author, literal, retry, now }: Sending,
  ): Receipt {
    const earlier = id === undefined ? undefined : this.receipts.get(keyOf(session, id));
    if (earlier) return { promptId: earlier.promptId, afterSeq: earlier.afterSeq };
    const { queue, journalId } = session.record;
    if (queue.length >= LIMITS.queuedPrompts) {
      throw new AcpmuxError(
        "session.queue_full",
        `${session.name} already has ${LIMITS.queuedPrompts} prompts queued. Wait for it, or stop it to drop them.`,
      );
    }
    const promptId = id ?? randomUUID();
    const receipt = { promptId, afterSeq: this.services.store.journal.lastSeq(journalId) };
    if (id !== undefined) this.receipts.put(keyOf(session, id), { ...receipt, at: clock.now() });
    this.put(sender, session, promptId, prompt, { author, literal, retry });
    const isFirst = sender.kind !== "daemon" && !session.record.firstWords && !session.record.lastTurn;
    const firstWords = isFirst ? firstWordsOf(prompt) : undefined;
    this.services.sessions.apply(session, { type: "prompt_queued", promptId, first: now, firstWords });
    return receipt;
  }

  /** Also replaces a queued prompt, whose sender is then whoever replaced it. */
  put(
    sender: Sender,
    session: Session,
    promptId: string,
    prompt: string | ContentBlock[],
    { author, literal, retry }: Sending,
  ): void {
    const remote = sender.kind === "remote" ? sender : undefined;
    this.prompts.put(keyOf(session, promptId), {
      prompt: typeof prompt === "string" ? [{ type: "text", text: prompt }] : prompt,
      ...(sender.kind === "daemon" ? { by: sender.kind } : attribution(sender)),
      author: author ?? (remote?.cap?.starter && `session ${remote.cap.starter.name} on another machine`),
      ...{ literal, retry },
      remote: remote && { deviceId: remote.device.id, cap: remote.cap },
    });
  }

  peek(session: Session, promptId: string): SentPrompt {
    const { remote: _remote, ...sent } = this.prompts.get(keyOf(session, promptId)) ?? { prompt: [], by: "daemon" };
    return sent;
  }

  /** For a session that has had no turn: puts its first prompt at the head of the queue again, if that was dropped. */
  restoreFirst(session: Session): void {
    const { journalId, lastTurn, queue } = session.record;
    if (lastTurn?.startSeq !== 0) return;
    const dropped = [...this.services.store.journal.withUncommitted(journalId, 0)].find(
      ({ kind }) => kind === "prompt_dropped",
    );
    // A remote sender could not be checked again.
    if (dropped?.kind !== "prompt_dropped" || dropped.byRemote || queue.includes(dropped.promptId)) return;
    const { seq: _seq, at: _at, kind: _kind, promptId, ...sent } = dropped;
    this.prompts.put(keyOf(session, promptId), sent);
    this.services.sessions.apply(session, { type: "prompt_queued", promptId, first: true });
  }

  /** What a paused turn is sent when it goes on. Its own prompt is never sent to an agent that may have acted on it. */
  keepRestOfTurn(session: Session, promptId: string, why: string, retries: number | undefined): void {
    const text = `${FROM_THE_DAEMON} Your turn was interrupted by ${why}, which is over now. Go on from where you were.`;
    const rest = this.forgottenPrompt(session) ?? { prompt: [{ type: "text", text }], by: "daemon" };
    this.prompts.put(keyOf(session, promptId), { ...rest, goesOn: { retries, steers: this.steersOfTurn(session) } });
  }

  /** The conversation that came home may be from before the prompt, so the prompt is sent again. */
  keepLostTurn(session: Session, promptId: string): void {
    const sent = this.promptOfTurn(session) ?? { prompt: [], by: "daemon" };
    this.prompts.put(keyOf(session, promptId), {
      ...sent,
      goesOn: { isLost: true, retries: session.record.turn?.retries, steers: this.steersOfTurn(session) },
    });
  }

  /** For a steer that the agent says it took only once the turn was paused. */
  keepLateSteer(session: Session, steer: SentPrompt): void {
    const key = keyOf(session, session.record.queue[0] ?? "");
    const rest = this.prompts.get(key);
    if (rest?.goesOn)
      this.prompts.put(key, { ...rest, goesOn: { ...rest.goesOn, steers: [...(rest.goesOn.steers ?? []), steer] } });
  }

  /** Why its sender could not send it now, if that is so. */
  objectionTo(session: Session, promptId: string): AcpmuxError | undefined {
    try {
      const sender = this.senderOf(this.prompts.get(keyOf(session, promptId)));
      if (sender) assertMayStillSend(sender, session, this.services.settings.current);
      return undefined;
    } catch (error) {
      return asAcpmuxError(error);
    }
  }

  /** Takes a prompt out, to be run or dropped. */
  take(session: Session, promptId: string): SentPrompt {
    const sent = this.peek(session, promptId);
    this.prompts.delete(keyOf(session, promptId));
    return sent;
  }

  expireReceipts(time: number): boolean {
    return this.receipts.expire(time);
  }

  forget(session: Session): void {
    this.receipts.deleteUnder(session.id);
  }

  /** The running turn's prompt, if its agent has done nothing about it and will not remember it. */
  private forgottenPrompt(session: Session): SentPrompt | undefined {
    const { journalId, turn } = session.record;
    if (!session.harnessFamily.forgetsUnansweredPrompt || !turn || turn.cancelling) return undefined;
    const since = this.services.store.journal.withUncommitted(journalId, turn.startSeq - 1);
    const hasActed = since.some((event) => isToolProgress(event) || replyText(event) !== undefined);
    return hasActed ? undefined : this.promptOfTurn(session);
  }

  private promptOfTurn({ record: { journalId, turn } }: Session): SentPrompt | undefined {
    const [message] = turn ? this.services.store.journal.withUncommitted(journalId, turn.startSeq - 2) : [];
    if (message?.kind !== "user_message") return undefined;
    const { seq: _seq, at: _at, kind: _kind, promptId: _promptId, ...sent } = message;
    return sent;
  }

  /** A harness holds a steer until its next model request, and drops it if the turn is cut short before that. */
  private steersOfTurn({ record: { journalId, turn } }: Session): SentPrompt[] | undefined {
    return turn?.steerSeqs?.flatMap((seq) => {
      const [event] = this.services.store.journal.withUncommitted(journalId, seq - 1);
      if (event?.kind !== "user_message") return [];
      const { seq: _seq, at: _at, kind: _kind, promptId: _promptId, steered: _steered, ...sent } = event;
      return sent;
    });
  }

  /** Undefined for a sender who may send to any session. */
  private senderOf({ bySession, remote }: Partial<Queued> = {}): Caller | undefined {
    if (bySession) return { kind: "session", session: this.services.sessions.get(bySession.session) };
    return remote && { kind: "remote", device: this.devices.get(remote.deviceId).device, cap: remote.cap };
  }
}

function firstWordsOf(prompt: string | ContentBlock[]): string {
  const text = (typeof prompt === "string" ? prompt : promptText(prompt)).trimStart().slice(0, 1000);
  const line = [
    ...maskSecrets(text.split("\n", 1)[0] ?? "")
      .replace(/^#+ /, "")
      .trim(),
  ];
  return line.length > FIRST_WORDS_CHARS ? `${line.slice(0, FIRST_WORDS_CHARS - 1).join("")}…` : line.join("");
}

function keyOf(session: Session, promptId: string): string {
  return `${session.id}/${promptId}`;
}
