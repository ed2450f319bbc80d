import { type Group, groupsOf } from "../../client/groups.js";
import type { PendingRequest, Task } from "../../protocol/rows.js";
import { daemon } from "../daemon.js";

/** One card. */
export type Entry = { id: string; at: number; sessionId: string } & ({ requests: Group } | { task: Task });

/** The card that each waiting request is on, so that a card stays the same one when its first request is decided. */
const cardIds = new Map<string, string>();

function cardIdOf(group: Group, taken: Set<string>): string {
  const known = group.map(({ permissionId }) => cardIds.get(permissionId)).find((id) => id && !taken.has(id));
  const id = known ?? (taken.has(group[0].permissionId) ? `${group[0].permissionId}-again` : group[0].permissionId);
  for (const { permissionId } of group) if (group.length > 1 || known) cardIds.set(permissionId, id);
  taken.add(id);
  return id;
}

export function entriesOf(requests: PendingRequest[], tasks: Task[] = []): Entry[] {
  const taken = new Set<string>();
  return [
    ...groupsOf(daemon.board, requests).map((group) => ({
      id: cardIdOf(group, taken),
      at: group[0].askedAt,
      sessionId: group[0].sessionId,
      requests: group,
    })),
    ...tasks.map((task) => ({ id: task.taskId, at: task.suggestedAt, sessionId: task.sessionId, task })),
  ].sort((first, second) => first.at - second.at);
}

/** What is shown, brought up to date in place: no card moves, one that has left stays, and a new one comes last. */
export function keepingPlaces(shown: Entry[], pending: Entry[]): Entry[] {
  return [...new Map([...shown, ...pending].map((entry) => [entry.id, entry])).values()];
}
