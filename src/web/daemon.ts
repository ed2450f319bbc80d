import { useSyncExternalStore } from "react";
import { Board } from "../client/board.js";
import type { Client } from "../client/client.js";
import { AcpmuxError, hasReason, messageOf } from "../protocol/errors.js";
import type { ActorKind } from "../protocol/events.js";
import type { MethodName, Params, Result } from "../protocol/methods/index.js";
import { Plan } from "../protocol/plan.js";
import type { PendingRequest, Row, Task } from "../protocol/rows.js";
import { pair, pairedClient } from "./pairing.js";

export interface DaemonState {
  link: "connecting" | "online" | "offline" | "unpaired";
  /** Whether rows have ever arrived. They stay on show while the daemon is away. */
  loaded: boolean;
  actor: ActorKind;
  rows: Row[];
  plan: Plan;
  requests: PendingRequest[];
  tasks: Task[];
  hostProblems: string[];
  /** Why the page could not pair, or cannot watch. */
  problem?: string;
}

const EMPTY: DaemonState = {
  link: "connecting",
  loaded: false,
  actor: "unpaired",
  rows: [],
  plan: new Plan([]),
  requests: [],
  tasks: [],
  hostProblems: [],
};
/** A timer and not an animation frame, which a background tab would not get: its title must still count. */
const BATCH_MS = 40;

/** The page's one connection, and what it knows of the daemon. */
class Daemon {
  readonly board = new Board();
  state = EMPTY;
  private current: Client | undefined;
  private readonly listeners = new Set<() => void>();
  private batch: number | undefined;

  get client(): Client {
    if (!this.current) throw new AcpmuxError("daemon.unavailable", "The page has not connected yet.");
    return this.current;
  }

  async open(code: string | undefined): Promise<void> {
    const offline = () => this.set({ link: "offline" });
    this.current?.close();
    this.set({ ...EMPTY, problem: undefined });
    if (code) await pair(code, offline).catch((error) => this.set({ problem: messageOf(error) }));
    const client = pairedClient(offline);
    this.current = client;
    client.onStatus = (connected) => connected || offline();
    const watch = client.watch({ deltas: true }, (changes, whole) => {
      this.board.apply(changes, whole);
      if (whole) void client.greeting().then(({ actor }) => this.publish({ actor, link: "online", loaded: true }));
      else this.batch ??= setTimeout(() => this.publish(), BATCH_MS);
    });
    watch.failed.catch((error) => {
      client.close();
      this.board.clear();
      const problem = hasReason(error, "pairing.required") ? this.state.problem : messageOf(error);
      this.set({ ...EMPTY, link: "unpaired", problem });
    });
  }

  /** Refused while the daemon is away, so that a click does not take effect minutes later. */
  async call<Name extends MethodName>(method: Name, params: Params<Name>): Promise<Result<Name>> {
    if (this.state.link === "online") return this.client.call(method, params);
    throw new AcpmuxError("daemon.unavailable", "The daemon is not answering. Try again when it is back.");
  }

  subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  private publish(more: Partial<DaemonState> = {}): void {
    const { board } = this;
    this.batch = undefined;
    this.set({
      rows: [...board.rows.values()],
      plan: new Plan(board.rows.values()),
      requests: board.requests(),
      tasks: board.tasks,
      hostProblems: board.hostProblems,
      ...more,
    });
  }

  private set(change: Partial<DaemonState>): void {
    this.state = { ...this.state, ...change };
    for (const listener of this.listeners) listener();
  }
}

export const daemon = new Daemon();

export function useDaemon(): DaemonState {
  return useSyncExternalStore(daemon.subscribe, () => daemon.state);
}
