import type { Changes } from "../protocol/events.js";
import type { PendingRequest, Row, Task } from "../protocol/rows.js";

/** The sessions, requests and tasks as they are now, kept from what a watch reports. */
export class Board {
  readonly rows = new Map<string, Row>();
  tasks: Task[] = [];
  hostProblems: string[] = [];
  private readonly requestsBySession = new Map<string, PendingRequest[]>();

  apply({ sessions, prompts: requests, removed, tasks, hostProblems }: Changes, whole = false): void {
    if (whole) this.clear();
    for (const id of removed) this.rows.delete(id);
    for (const row of sessions) this.rows.set(row.sessionId, row);
    for (const id of [...removed, ...sessions.map((row) => row.sessionId)]) this.requestsBySession.delete(id);
    for (const request of requests) {
      this.requestsBySession.set(request.sessionId, [...this.requestsOf(request.sessionId), request]);
    }
    this.tasks = tasks ?? this.tasks;
    this.hostProblems = hostProblems ?? this.hostProblems;
  }

  clear(): void {
    this.rows.clear();
    this.requestsBySession.clear();
    this.tasks = [];
  }

  /** Oldest first. */
  requests(): PendingRequest[] {
    return [...this.requestsBySession.values()].flat().sort((first, second) => first.askedAt - second.askedAt);
  }

  requestsOf(sessionId: string): PendingRequest[] {
    return this.requestsBySession.get(sessionId) ?? [];
  }

  /** From the root down to the session itself. */
  path(sessionId: string | null): Row[] {
    const row = sessionId === null ? undefined : this.rows.get(sessionId);
    return row ? [...this.path(row.parent), row] : [];
  }
}
