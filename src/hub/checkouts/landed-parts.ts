/** Where the work that a session has landed is now, and what has been built on it. */

import { basename, dirname, extname } from "node:path";
import { sees } from "../../authority/sandbox.js";
import { AcpmuxError } from "../../protocol/errors.js";
import { filesBetween, pathsOf } from "../../workspace/diff.js";
import type { Git } from "../../workspace/git.js";
import type { LandedPart } from "../session/record.js";
import type { Session } from "../session/session.js";

const MOST_COMPARED = 300;

/** The land by which a part came to the branch that holds it now, if any does. Work that landed on a lead goes on with that lead's next land. */
export function placeOf(session: Session, part: LandedPart): LandedPart | undefined {
  const way = wayOf(session, part);
  return way.some(({ undone }) => undone) ? undefined : way.at(-1);
}

/** The part, and then each land of a lead that has carried it further. */
function wayOf(session: Session, part: LandedPart): LandedPart[] {
  let lead = session.parent;
  while (lead && lead.record.worktree?.branch !== part.target) lead = lead.parent;
  const next = lead?.record.parts?.find(({ at }) => at >= part.at);
  return lead && next ? [part, ...wayOf(lead, next)] : [part];
}

/**
 * What `undo` takes back: the session's latest land, and any earlier ones that a lead has landed together with it. One
 * that has been undone is among them, since the person may have brought it back.
 */
export function toUndo(session: Session): LandedPart[] {
  const { parts = [] } = session.record;
  const carriers = parts.map((part) => wayOf(session, part).at(-1));
  return parts.filter((_, index) => carriers[index] === carriers.at(-1));
}

/** The branch that `undo` moves. */
export function targetOfUndo(session: Session): string {
  const { name, parts, landed } = session.record;
  const latest = parts?.at(-1);
  if (latest) return (wayOf(session, latest).at(-1) ?? latest).target;
  const why = landed?.url
    ? `its work is a pull request. Close or revert ${landed.url}`
    : landed?.files
      ? "an earlier release landed it, and did not note where its work began. Use `git revert`"
      : "it has landed nothing";
  throw new AcpmuxError("request.invalid", `${name} has nothing that can be undone: ${why}.`);
}

/** What `land LEAD --without SESSION` leaves out. */
export function toLeaveOut(session: Session, lead: Session): LandedPart[] {
  const branch = lead.record.worktree?.branch;
  return (session.record.parts ?? []).filter(
    (part) => session.isWithin(lead) && placeOf(session, part)?.target === branch,
  );
}

export function assertHasPartIn(session: Session, lead: Session): void {
  if (toLeaveOut(session, lead).length > 0) return;
  throw new AcpmuxError(
    "request.invalid",
    `${lead.name}'s branch holds no work that ${session.name} has landed on it, so there is none to leave out. Nothing was landed.`,
  );
}

/**
 * The sessions whose later work changes a file of these parts, or names a file that they added. `among` are the
 * sessions whose work stays.
 */
export async function dependentsOf(
  git: Git,
  session: Session,
  parts: LandedPart[],
  among: Session[],
): Promise<string[]> {
  const files = (await Promise.all(parts.map(({ from, to }) => filesBetween(git, from, to).catch(() => [])))).flat();
  const paths = new Set(pathsOf(files));
  const names = files.flatMap(({ path, status }) => (status === "added" ? importedAs(path) : []));
  const named = [...new Set(names)].filter((name) => /^[\w-]+$/.test(name)).slice(0, 200);
  // A name of one or two letters is also an ordinary word, unless it stands in a path or an import.
  const before = (name: string) => (name.length > 2 ? "(^|[^[:alnum:]_-])" : "([/\"'.]|import |from |use |mod )");
  const mention = `(${named.map((name) => before(name) + name).join("|")})([^[:alnum:]_-]|$)`;
  const since = parts[0]?.at ?? 0;
  const later = among
    .filter(
      (other) => !session.isWithin(other) && !other.isWithin(session) && sees({ kind: "session", session }, other),
    )
    .filter(({ record }) => record.worktree?.gitDir === session.record.worktree?.gitDir)
    .flatMap((other) =>
      (other.record.parts ?? []).flatMap((part) => (part.at >= since && placeOf(other, part) ? { other, part } : [])),
    );
  const found = new Set(among.flatMap(({ name, record }) => (record.after?.includes(session.id) ? name : [])));
  for (const { other, part } of later.slice(0, MOST_COMPARED)) {
    const changed = (...filter: string[]) =>
      git.list("diff-tree", "-r", "-z", "--name-only", ...filter, part.from, part.to).catch((): string[] => []);
    const isOnIt =
      (await changed()).some((path) => paths.has(path)) ||
      (named.length > 0 && (await changed(`-G${mention}`)).length > 0);
    if (isOnIt) found.add(other.name);
  }
  return [...found];
}

/** The name by which other code refers to a file. */
function importedAs(path: string): string {
  const stem = basename(path, extname(path));
  return /^(index|main|mod|__init__)$/.test(stem) ? basename(dirname(path)) : stem;
}
