import type { PendingPrompt, Task } from "../../protocol/rows.js";

/** One card. */
export type Entry = { id: string; at: number; sessionId: string } & ({ prompt: PendingPrompt } | { task: Task });

export function entriesOf(prompts: PendingPrompt[], tasks: Task[] = []): Entry[] {
  return [
    ...prompts.map((prompt) => ({ id: prompt.permissionId, at: prompt.askedAt, sessionId: prompt.sessionId, prompt })),
    ...tasks.map((task) => ({ id: task.taskId, at: task.suggestedAt, sessionId: task.sessionId, task })),
  ].sort((first, second) => first.at - second.at);
}

/** What is shown, brought up to date in place: no card moves, one that has left stays, and a new one comes last. */
export function keepingPlaces(shown: Entry[], pending: Entry[]): Entry[] {
  return [...new Map([...shown, ...pending].map((entry) => [entry.id, entry])).values()];
}
