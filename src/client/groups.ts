import { isWithin } from "../protocol/paths.js";
import type { PendingRequest, Row } from "../protocol/rows.js";
import type { Board } from "./board.js";

/** Requests that one decision may settle, each from another session of the same team. */
export type Group = [PendingRequest, ...PendingRequest[]];

export function groupsOf(board: Board, requests: PendingRequest[]): Group[] {
  const groups = new Map<string, Group>();
  for (const request of requests) {
    const key = keyOf(request, board.path(request.sessionId));
    const group = groups.get(key);
    // The same request twice from one session is two decisions.
    if (group && !group.some(({ sessionId }) => sessionId === request.sessionId)) group.push(request);
    else groups.set(group ? request.permissionId : key, [request]);
  }
  return [...groups.values()];
}

/** The same command is the same request only in the same folder, or at the same place in worktrees of one project. */
function keyOf({ kind, permissionId, command, cwd, options }: PendingRequest, path: Row[]): string {
  const own = path.at(-1);
  if (kind !== "permission" || !command || !own || !cwd?.startsWith("/")) return permissionId;
  const { source, worktree } = path.findLast((row) => row.worktree && isWithin(cwd, row.worktree.path)) ?? {};
  const place = source && worktree ? [source, cwd.slice(worktree.path.length)] : cwd;
  const choices = options?.map((option) => [option.optionId, option.kind]);
  return JSON.stringify([path[0]?.sessionId, Boolean(own.sandbox), place, command, choices]);
}

/** What follows a group's folder. */
export function otherFolders([first, ...others]: Group): string {
  return others.some(({ cwd }) => cwd !== first.cwd) ? ", and at the same place in the others' worktrees" : "";
}
