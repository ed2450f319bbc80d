import type { Changes } from "../protocol/events.js";
import type { PendingPrompt, Row, Task } from "../protocol/rows.js";

/** The sessions, prompts and tasks as they are now, kept from what a watch reports. */
export class Board {
  readonly rows = new Map<string, Row>();
  tasks: Task[] = [];
  hostProblems: string[] = [];
  private readonly promptsBySession = new Map<string, PendingPrompt[]>();

  apply({ sessions, prompts, removed, tasks, hostProblems }: Changes, whole = false): void {
    if (whole) this.clear();
    for (const id of removed) this.rows.delete(id);
    for (const row of sessions) this.rows.set(row.sessionId, row);
    for (const id of [...removed, ...sessions.map((row) => row.sessionId)]) this.promptsBySession.delete(id);
    for (const prompt of prompts) {
      this.promptsBySession.set(prompt.sessionId, [...this.promptsOf(prompt.sessionId), prompt]);
    }
    this.tasks = tasks ?? this.tasks;
    this.hostProblems = hostProblems ?? this.hostProblems;
  }

  clear(): void {
    this.rows.clear();
    this.promptsBySession.clear();
    this.tasks = [];
  }

  /** Oldest first. */
  prompts(): PendingPrompt[] {
    return [...this.promptsBySession.values()].flat().sort((first, second) => first.askedAt - second.askedAt);
  }

  promptsOf(sessionId: string): PendingPrompt[] {
    return this.promptsBySession.get(sessionId) ?? [];
  }

  /** From the root down to the session itself. */
  path(sessionId: string | null): Row[] {
    const row = sessionId === null ? undefined : this.rows.get(sessionId);
    return row ? [...this.path(row.parent), row] : [];
  }
}
