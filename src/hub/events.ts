import type { SessionUpdate } from "@agentclientprotocol/sdk";
import type { AgentRequest } from "../harness/family.js";
import type { Signal, Tokens, TurnReport } from "../harness/observer.js";
import type { Spending } from "../meter/wire.js";
import type { AcpmuxError } from "../protocol/errors.js";
import type { DecisionOutcome } from "../protocol/events.js";
import type { TurnResult, Verdict, Weakening } from "../protocol/rows.js";
import type { RpcId } from "../protocol/rpc.js";
import { log } from "../system/log.js";
import type { Candidate } from "../workspace/candidate.js";
import type { Ending } from "./session/agent-state.js";
import type { LandOptions } from "./session/gate.js";
import type { Caller, OpenRequest, Session } from "./session/session.js";
import type { Spent } from "./session/spent.js";

export interface ReviewRequest {
  key: string;
  /** HARNESS or HARNESS/MODEL. */
  reviewer: string;
  candidate: Candidate;
  check: string | undefined;
  weakened: Weakening[];
}

/** What can happen in the hub, and what each event carries. */
export interface HubEvents {
  /** The agent has launched or has confirmed a new mode, so a turn may begin. */
  agent_ready: { session: Session };
  launch_failed: { session: Session; error: AcpmuxError };
  agent_gone: { session: Session; ending: Ending };
  /** The agent wrote something, whatever that was. */
  agent_output: { session: Session };
  /** An update that is in the journal. */
  agent_update: { session: Session; update: SessionUpdate };
  agent_asked: { session: Session; id: RpcId; request: AgentRequest };
  agent_withdrew: { session: Session; id: RpcId };
  agent_answered: { session: Session; turn: number; report: TurnReport };
  agent_steered: { session: Session; promptId: string; injected: boolean };
  agent_signal: { session: Session; signal: Signal };
  /** The agent has finished work that nobody prompted, such as dealing with a background task. */
  own_work_ended: { session: Session };
  mode_reported: { session: Session };
  mode_cued: { session: Session; mode: string };
  levels_changed: { sessions: Session[] };
  settings_changed: Record<string, never>;
  config_changed: Record<string, never>;
  grants_changed: Record<string, never>;
  /** The disk is full, or the database is damaged. */
  saving_failed: { problem: AcpmuxError };
  /** The session has a new blocker, or one has changed. */
  gate_closed: { session: Session };
  /** The meter has seen its provider refuse a request, until the time in the session's record. */
  request_refused: { session: Session };
  /** One of the session's blockers is gone. Others may remain. */
  gate_opened: { session: Session };
  /** A request that neither the policy nor a rule decided. */
  request_opened: { session: Session; request: OpenRequest };
  request_closed: { session: Session; request: OpenRequest; outcome: DecisionOutcome; optionId?: string };
  /** A denial came with a reason, which the harness has no place for in its reply. */
  denial_explained: { actor: Caller; session: Session; text: string };
  prompt_queued: { session: Session; byDaemon: boolean };
  /** A turn was interrupted, and waits at the head of the queue to go on. */
  turn_paused: { session: Session; tokens?: Tokens };
  /** The session's new agent reaches its model through the meter. */
  line_opened: { session: Session };
  /** The meter has counted one of the session's requests. */
  request_counted: { session: Session; spending: Spending };
  /** The meter holds one of the session's requests back, because a budget is used up. */
  request_held: { session: Session };
  spent: { session: Session; spent: Spent };
  /** The session is at work, and seems to get nowhere. */
  trouble: { session: Session; kind: "stalled" | "looping" };
  stopped: { session: Session };
  /** `moved` is the branch that the land has moved, if it has moved one. */
  land_ended: {
    session: Session;
    options: LandOptions;
    error?: AcpmuxError;
    moved?: { gitDir: string; branch: string };
  };
  /** The ticket has landed or is blocked. `isLast`: no other ticket of its parent can go on. */
  ticket_settled: { session: Session; isLast: boolean };
  removed: { session: Session };
  /** The session's work has passed its check, and its land waits for `review_ended`. */
  review_wanted: { session: Session; request: ReviewRequest };
  /** Without a verdict, `why` says what became of the review. */
  review_ended: { session: Session; key: string; verdict?: Verdict; why?: string };
  /** The files of its worktree may have changed, even if the rewind failed. */
  rewind_ended: { session: Session };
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

export type Reactions = { readonly [Type in keyof HubEvents]?: (event: HubEvents[Type]) => void };

/** A part of the hub that reacts to events. `order.ts` subscribes it. */
export interface Subscriber {
  readonly reactions: Reactions;
}

/** The queue as a part of the hub has it. Only the queue decides when reactions run. */
export type Events = Pick<EventQueue, "emit" | "subscribe" | "next" | "settled">;

interface Subscription {
  name: string;
  react(event: never): void;
}

/**
 * The hub's one queue of events. Events are handled in the order in which they were emitted, and the subscribers to one
 * event in the order in which they subscribed. No reaction runs inside the code that emitted its event, or inside
 * another reaction. All run before the next commit, so a change and all that follows from it are saved together.
 */
export class EventQueue {
  private readonly subscriptions = new Map<string, Set<Subscription>>();
  private waiting: { type: keyof HubEvents; event: unknown }[] = [];
  private draining = false;
  private scheduled: Promise<void> | undefined;

  /** `name` is what the log calls a reaction that fails. Returns the function that ends the subscription. */
  subscribe(name: string, reactions: Reactions): () => void {
    const endings = Object.entries(reactions).map(([type, react]) => {
      const subscription = { name, react };
      const all = this.subscriptions.get(type) ?? new Set();
      this.subscriptions.set(type, all.add(subscription));
      return () => all.delete(subscription);
    });
    return () => {
      for (const end of endings) end();
    };
  }

  /** Resolves with the next event of that type that `matches`. */
  next<Type extends keyof HubEvents>(
    name: string,
    type: Type,
    matches: (event: HubEvents[Type]) => boolean,
  ): Promise<HubEvents[Type]> {
    return new Promise((resolve) => {
      const unsubscribe = this.subscribe(name, {
        [type]: (event: HubEvents[Type]) => {
          if (!matches(event)) return;
          unsubscribe();
          resolve(event);
        },
      });
    });
  }

  emit<Type extends keyof HubEvents>(type: Type, event: HubEvents[Type]): void {
    this.waiting.push({ type, event });
    this.scheduled ??= Promise.resolve().then(() => {
      this.scheduled = undefined;
      this.drain();
    });
  }

  /** Resolves once the events so far have been handled. */
  settled(): Promise<void> {
    return this.scheduled ?? Promise.resolve();
  }

  /**
   * Runs one whole operation and then its reactions. This is for the few places that begin several operations in one
   * task, such as a batch of lines from an agent.
   */
  runAlone(operation: () => void): void {
    try {
      operation();
    } finally {
      this.drain();
    }
  }

  private drain(): void {
    if (this.draining) return;
    this.draining = true;
    // The loop also reaches the events that reactions emit.
    for (const { type, event } of this.waiting) {
      for (const { name, react } of this.subscriptions.get(type) ?? []) {
        try {
          react(event as never);
        } catch (error) {
          log(`the reaction of ${name} to ${type} failed`, error);
        }
      }
    }
    this.waiting = [];
    this.draining = false;
  }
}
