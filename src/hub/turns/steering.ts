import type { ContentBlock } from "@agentclientprotocol/sdk";
import { AcpmuxError } from "../../protocol/errors.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import type { Caller, Session } from "../session/session.js";
import type { PromptQueue, Receipt, Sending } from "./prompt-queue.js";
import { authorOf, promptFor } from "./prompt-text.js";
import type { Turns } from "./turns.js";

/** Changes what a session will be told next: by reaching its running turn, or by editing its queue. */
export class Steering {
  constructor(
    private readonly services: Uses<"sessions">,
    private readonly parts: { queue: PromptQueue; turns: Turns },
  ) {}

  readonly reactions: Reactions = {
    agent_steered: ({ session, promptId, injected }) => this.settle(session, promptId, injected),
    denial_explained: ({ actor, session, text }) => this.explainDenial(actor, session, text),
  };

  /** The prompt is queued first, so that it is not lost if the turn ends before the agent takes it. */
  sendNow(sender: Caller, session: Session, prompt: string | ContentBlock[], how: Sending): Receipt {
    const before = session.record.queue.length;
    const { turn } = session.record;
    const receipt = this.parts.turns.submit(sender, session, prompt, { ...how, now: true });
    const isNew = session.record.queue.length > before;
    // An agent that waits on a request would read nothing until that is decided.
    if (turn && isNew && (session.waitingOn || !this.offer(session, receipt.promptId)))
      this.parts.turns.cancel(session, turn.promptId);
    return receipt;
  }

  edit(sender: Caller, session: Session, promptId: string, prompt: string | ContentBlock[] | null): void {
    const { queue, turns } = this.parts;
    assertIsQueued(session, promptId);
    if (prompt === null) return void turns.cancel(session, promptId);
    const earlier = queue.peek(session, promptId);
    // What an agent wrote may still be in it.
    queue.put(sender, session, promptId, prompt, {
      retry: earlier.retry,
      literal: earlier.literal || authorOf(earlier) !== undefined,
    });
    this.hold(session, promptId, false);
  }

  /** A hold is stored, so that neither a reload nor a restart lets half an edit run. */
  hold(session: Session, promptId: string, held: boolean): void {
    assertIsQueued(session, promptId);
    this.services.sessions.apply(session, { type: "prompt_held", promptId, held });
    this.parts.turns.advance(session);
  }

  private explainDenial(sender: Caller, session: Session, text: string): void {
    const { promptId } = this.parts.turns.submit(sender, session, text, { now: true, literal: true });
    // Right behind the denial. Claude keeps what arrives while a request is open until the end of its turn.
    if (!session.harnessFamily.denialEndsTurn) this.offer(session, promptId);
  }

  private offer(session: Session, promptId: string): boolean {
    const { agent, record } = session;
    if (!agent || !record.agent?.steers || !record.turn || record.turn.cancelling) return false;
    this.services.sessions.apply(session, { type: "steer_offered", promptId });
    agent.steer(promptId, promptFor(session, agent, this.parts.queue.peek(session, promptId), ""));
    return true;
  }

  private settle(session: Session, promptId: string, injected: boolean): void {
    const { sessions } = this.services;
    sessions.apply(session, { type: "steer_answered", promptId });
    if (injected && session.record.queue.includes(promptId)) {
      const sent = this.parts.queue.take(session, promptId);
      sessions.apply(session, { type: "prompt_steered", promptId, sent });
      if (!session.record.turn) this.parts.queue.keepLateSteer(session, sent);
    }
    this.parts.turns.advance(session);
  }
}

function assertIsQueued({ name, record }: Session, promptId: string): void {
  if (record.queue.includes(promptId) && !record.agent?.steering?.includes(promptId)) return;
  throw new AcpmuxError(
    "request.invalid",
    `That prompt is not in ${name}'s queue: its turn has begun, or it was withdrawn.`,
  );
}
