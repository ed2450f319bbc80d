import type { PendingRequest, Task } from "../../protocol/rows.js";

/** One card. */
export type Entry = { id: string; at: number; sessionId: string } & ({ request: PendingRequest } | { task: Task });

export function entriesOf(requests: PendingRequest[], tasks: Task[] = []): Entry[] {
  return [
    ...requests.map((request) => ({
      id: request.permissionId,
      at: request.askedAt,
      sessionId: request.sessionId,
      request,
    })),
    ...tasks.map((task) => ({ id: task.taskId, at: task.suggestedAt, sessionId: task.sessionId, task })),
  ].sort((first, second) => first.at - second.at);
}

/** What is shown, brought up to date in place: no card moves, one that has left stays, and a new one comes last. */
export function keepingPlaces(shown: Entry[], pending: Entry[]): Entry[] {
  return [...new Map([...shown, ...pending].map((entry) => [entry.id, entry])).values()];
}
