import type { Changes } from "../protocol/events.js";
import type { PendingRequest, Row, Task } from "../protocol/rows.js";

/** The sessions, requests and tasks as they are now, kept from what a watch reports. */
export class Board {
  readonly rows = new Map<string, Row>();
  tasks: Task[] = [];
  hostProblems: string[] = [];
  private readonly requestsBySession = new Map<string, Map<string, PendingRequest>>();

  apply({ sessions, prompts: requests, removed, tasks, hostProblems, closed }: Changes, whole = false): void {
    if (whole) this.clear();
    for (const id of removed) this.rows.delete(id);
    for (const row of sessions) this.rows.set(row.sessionId, row);
    for (const id of [...removed, ...sessions.map((row) => row.sessionId)]) {
      if (closed) for (const permissionId of closed) this.requestsBySession.get(id)?.delete(permissionId);
      else this.requestsBySession.delete(id);
    }
    for (const request of requests) {
      const own = this.requestsBySession.get(request.sessionId) ?? new Map();
      this.requestsBySession.set(request.sessionId, own.set(request.permissionId, request));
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
    return [...this.requestsBySession.values()]
      .flatMap((own) => [...own.values()])
      .sort((first, second) => first.askedAt - second.askedAt);
  }

  requestsOf(sessionId: string): PendingRequest[] {
    return [...(this.requestsBySession.get(sessionId)?.values() ?? [])];
  }

  /** From the root down to the session itself. */
  path(sessionId: string | null): Row[] {
    const row = sessionId === null ? undefined : this.rows.get(sessionId);
    return row ? [...this.path(row.parent), row] : [];
  }
}
