import { type Group, groupsOf } from "../../client/groups.js";
import type { PendingRequest, Task } from "../../protocol/rows.js";
import { daemon } from "../daemon.js";

/** One card. */
export type Entry = { id: string; at: number; sessionId: string } & ({ requests: Group } | { task: Task });

/** The card that each request is on, so that a card stays the same one when its first request is decided. */
const cardIds = new Map<string, string>();

/** A card that the person is aiming at must go on meaning what it did, so a new request does not join it. */
function isAimedAt(cardId: string): boolean {
  return document.querySelector(`.card[data-id="${CSS.escape(cardId)}"]:is(:focus-within, :hover)`) !== null;
}

function cardsOf(group: Group): Map<string, Group> {
  const cards = new Map<string, Group>();
  const known = group.flatMap(({ permissionId }) => cardIds.get(permissionId) ?? []);
  let open = known.findLast((id) => !isAimedAt(id));
  for (const request of group) {
    if (!cardIds.has(request.permissionId)) open ??= request.permissionId;
    const id = cardIds.get(request.permissionId) ?? open ?? request.permissionId;
    cardIds.set(request.permissionId, id);
    cards.set(id, [...(cards.get(id) ?? []), request] as Group);
  }
  return cards;
}

export function entriesOf(requests: PendingRequest[], tasks: Task[] = []): Entry[] {
  return [
    ...groupsOf(daemon.board, requests)
      .flatMap((group) => [...cardsOf(group)])
      .map(([id, group]) => ({ id, at: group[0].askedAt, sessionId: group[0].sessionId, requests: group })),
    ...tasks.map((task) => ({ id: task.taskId, at: task.suggestedAt, sessionId: task.sessionId, task })),
  ].sort((first, second) => first.at - second.at);
}

/** What is shown, brought up to date in place: no card moves, one that has left stays, and a new one comes last. */
export function keepingPlaces(shown: Entry[], pending: Entry[]): Entry[] {
  return [...new Map([...shown, ...pending].map((entry) => [entry.id, entry])).values()];
}
