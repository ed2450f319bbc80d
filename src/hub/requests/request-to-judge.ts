import { relative, resolve } from "node:path";
import type { RequestToJudge } from "../../authority/judge.js";
import { isWithin } from "../../authority/paths.js";
import type { Standing } from "../../authority/standing.js";
import type { Ask } from "../../harness/ask.js";
import { pathsOf } from "../../harness/permission.js";
import { textAt } from "../../protocol/json.js";
import { realLocation } from "../../workspace/folders.js";
import type { Core } from "../parts.js";
import type { Session } from "../session/session.js";

/** A request as the rules see it. */
export function requestToJudge({ home, catalog }: Core, session: Session, ask: Ask): RequestToJudge {
  const folder = session.record.cwd;
  const paths = pathsOf(ask.toolCall);
  const realPaths = paths.map((path) => (path === undefined ? null : realLocation(path, folder)));
  // As written and as resolved: an approval must match both, and a denial either.
  const both = paths.flatMap((path, index) => [resolve(folder, path ?? "/"), realPaths[index] ?? "/"]);
  return {
    kind: ask.kind,
    subjectFor: (node) => ({
      kind: ask.kind === "permission" ? (textAt(ask.toolCall, "kind") ?? "other") : ask.kind,
      command: ask.command,
      paths: both.map((path) => [path, ...relativeSpellings(path, session, node)]),
      texts: ask.items?.map((item) => item.prompt) ?? [textAt(ask.toolCall, "rawInput", "url") ?? ask.title],
    }),
    realPaths,
    folder,
    home: realLocation(home.dir, "/") ?? home.dir,
    settingsFiles: catalog.ofAllFamilies("settingsFiles"),
  };
}

/** The path from `reader`'s folder, if it lies there, or in the same place of a worktree that the session works in. */
function relativeSpellings(path: string, session: Session, reader: Standing): string[] {
  let counterpart = path;
  let node = session;
  for (; node !== reader && node.parent; node = node.parent) {
    const { cwd, worktree, placeInParent } = node.record;
    if (placeInParent === undefined || !isWithin(counterpart, worktree?.path ?? cwd)) continue;
    counterpart = resolve(node.parent.record.cwd, placeInParent, relative(cwd, counterpart));
  }
  const { cwd } = node.record;
  return [path, counterpart].filter((each) => isWithin(each, cwd)).map((each) => relative(cwd, each));
}
