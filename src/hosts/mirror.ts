import { EventEmitter } from "node:events";
import { z } from "zod";
import { Board } from "../client/board.js";
import type { Changes } from "../protocol/events.js";
import { type PendingRequest, pendingRequest, type Row, row, type Task, task } from "../protocol/rows.js";
import { qualify } from "./names.js";

const reported = z.object({
  sessions: z.array(row),
  prompts: z.array(pendingRequest),
  removed: z.array(z.string()),
  tasks: z.array(task).optional(),
  closed: z.array(z.string()).optional(),
});

interface MirrorEvents {
  /** The ids of the rows that changed or went. `board` says whether the tasks or the host's state did. */
  changed: [ids: string[], board: boolean];
  asked: [request: PendingRequest];
}

/** One host's rows, requests and tasks as it last reported them, under the names that they have here. */
export class Mirror extends EventEmitter<MirrorEvents> {
  private readonly board = new Board();
  private current = false;

  constructor(private readonly host: string) {
    super();
    this.setMaxListeners(0);
  }

  get tasks(): Task[] {
    return this.board.tasks;
  }

  /** Throws for what is not a report: every client here relies on a row's shape. */
  apply(report: Changes, whole: boolean): void {
    const { sessions, prompts, removed, tasks, closed } = reported.parse(report);
    const here = <Value extends object>(value: Value) => qualify(this.host, value);
    const changes = {
      sessions: sessions.map(here),
      prompts: prompts.map(here),
      removed: whole ? [...this.board.rows.keys()] : removed.map((id) => `${this.host}/${id}`),
      tasks: tasks?.map(here),
      closed: whole ? undefined : closed,
    };
    const fresh = changes.prompts.filter(({ sessionId, permissionId }) => !this.request(sessionId, permissionId));
    this.board.apply(changes);
    this.current = true;
    this.emit(
      "changed",
      [...changes.removed, ...changes.sessions.map(({ sessionId }) => sessionId)],
      tasks !== undefined,
    );
    for (const request of fresh) this.emit("asked", request);
  }

  /** The link is down. The rows stay, and say so. */
  goStale(): void {
    const ids = this.current ? [...this.board.rows.keys()] : [];
    this.current = false;
    this.emit("changed", ids, true);
  }

  clear(): void {
    const ids = [...this.board.rows.keys()];
    this.board.clear();
    this.emit("changed", ids, true);
  }

  row(id: string): Row | undefined {
    const found = this.board.rows.get(id);
    return found && !this.current ? { ...found, state: "unreachable", stalled: false } : found;
  }

  rows(): Row[] {
    return [...this.board.rows.keys()].flatMap((id) => this.row(id) ?? []);
  }

  find(idOrName: string): Row | undefined {
    return this.row(idOrName) ?? this.rows().find(({ name }) => name === idOrName);
  }

  requests(): PendingRequest[] {
    return this.board.requests();
  }

  isWithin(id: string, rootId: string): boolean {
    return this.board.path(id).some(({ sessionId }) => sessionId === rootId);
  }

  requestsOf(id: string): PendingRequest[] {
    return this.board.requestsOf(id);
  }

  request(id: string, permissionId: string): PendingRequest | undefined {
    return this.requestsOf(id).find((request) => request.permissionId === permissionId);
  }
}
