import type { SessionUpdate } from "@agentclientprotocol/sdk";
import type { AgentRequest } from "../harness/family.js";
import type { Signal, Tokens, TurnReport } from "../harness/observer.js";
import type { AcpmuxError } from "../protocol/errors.js";
import type { DecisionOutcome } from "../protocol/events.js";
import type { TurnResult } from "../protocol/rows.js";
import type { RpcId } from "../protocol/rpc.js";
import { log } from "../system/log.js";
import type { Ending } from "./session/agent-state.js";
import type { Caller, OpenRequest, Session } from "./session/session.js";
import type { Spent } from "./session/spent.js";

/** What can happen in the hub, and what each event carries. */
export interface HubEvents {
  /** The running agents have been taken over from the last daemon. Their output comes next. */
  agents_adopted: Record<string, never>;
  /** It has launched or has confirmed a new mode, so a turn may begin. */
  agent_ready: { session: Session };
  launch_failed: { session: Session; error: AcpmuxError };
  agent_gone: { session: Session; ending: Ending };
  /** It wrote something, whatever that was. */
  agent_output: { session: Session };
  /** An update that is in the journal. */
  agent_update: { session: Session; update: SessionUpdate };
  agent_asked: { session: Session; id: RpcId; request: AgentRequest };
  agent_withdrew: { session: Session; id: RpcId };
  agent_answered: { session: Session; turn: number; report: TurnReport };
  agent_steered: { session: Session; promptId: string; injected: boolean };
  agent_signal: { session: Session; signal: Signal };
  /** It has finished work that nobody prompted, such as dealing with a background task. */
  own_work_ended: { session: Session };
  mode_reported: { session: Session };
  mode_cued: { session: Session; mode: string };
  levels_changed: { sessions: Session[] };
  settings_changed: Record<string, never>;
  /** One of its reasons to wait is gone. It may have others. */
  gate_opened: { session: Session };
  /** A request that neither the policy nor a rule decided. */
  request_opened: { session: Session; request: OpenRequest };
  request_closed: { session: Session; request: OpenRequest; outcome: DecisionOutcome; optionId?: string };
  /** A denial came with a reason, which the harness has no place for in its reply. */
  denial_explained: { actor: Caller; session: Session; text: string };
  prompt_queued: { session: Session; byDaemon: boolean };
  /** Its turn was interrupted, and waits at the head of its queue to go on. */
  turn_paused: { session: Session; tokens?: Tokens };
  spent: { session: Session; spent: Spent };
  /** It is at work, and seems to get nowhere. */
  trouble: { session: Session; kind: "stalled" | "looping" };
  stopped: { session: Session };
  /** A land has moved that branch. */
  branch_moved: { gitDir: string; branch: string };
  turn_ended: { session: Session; result: TurnResult; tokens?: Tokens };
  /** A queued prompt that will never run. */
  prompt_dropped: { session: Session; result: TurnResult };
  task_suggested: { session: Session; title: string };
  tasks_changed: Record<string, never>;
  /** A call that was made before then need not be recognised any more if it is repeated. */
  expired: { before: number };
  /** After each commit that changed a row. A removed session is among them. */
  rows_committed: { sessions: Set<Session> };
}

type Reaction<Type extends keyof HubEvents> = (event: HubEvents[Type]) => void;

/**
 * The hub's one queue of events. Reactions run in the order in which events were emitted, and never inside the code
 * that emitted them or inside each other. They do run before the next commit, so a change and all that follows from it
 * are saved together.
 */
export class EventQueue {
  private readonly reactions = new Map<keyof HubEvents, Set<Reaction<never>>>();
  private waiting: { type: keyof HubEvents; event: unknown }[] = [];
  private draining = false;
  private scheduled = false;

  /** Returns the function that ends the subscription. */
  on<Type extends keyof HubEvents>(type: Type, reaction: Reaction<Type>): () => void {
    const reactions = this.reactions.get(type) ?? new Set();
    this.reactions.set(type, reactions.add(reaction));
    return () => reactions.delete(reaction);
  }

  emit<Type extends keyof HubEvents>(type: Type, event: HubEvents[Type]): void {
    this.waiting.push({ type, event });
    if (this.scheduled) return;
    this.scheduled = true;
    queueMicrotask(() => {
      this.scheduled = false;
      this.drain();
    });
  }

  /** Runs the reactions now, for code whose next step must see what they did. */
  drain(): void {
    if (this.draining) return;
    this.draining = true;
    // The loop also reaches the events that reactions emit.
    for (const { type, event } of this.waiting) {
      for (const reaction of this.reactions.get(type) ?? []) {
        try {
          reaction(event as never);
        } catch (error) {
          log(`a reaction to ${type} failed`, error);
        }
      }
    }
    this.waiting = [];
    this.draining = false;
  }
}
