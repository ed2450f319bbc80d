import { isAbsolute, relative, resolve } from "node:path";
import type { Action, RequestToJudge } from "../../authority/judge.js";
import { bindingRules } from "../../authority/judge.js";
import type { Location } from "../../authority/paths.js";
import { RUNS_CODE } from "../../authority/paths.js";
import type { Subject } from "../../authority/rules.js";
import { readScript } from "../../authority/shell.js";
import type { Standing } from "../../authority/standing.js";
import { lineage } from "../../authority/standing.js";
import type { Ask, ToolAction } from "../../harness/ask.js";
import { absoluteGlob } from "../../machine/globs.js";
import type { KnownPaths } from "../../machine/known-paths.js";
import { isWithin } from "../../protocol/paths.js";
import { userHomeOf } from "../../system/home.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";

/** A request as the rules see it. */
export function requestToJudge(
  { home, catalog, grants }: Uses<"catalog" | "grants" | "home">,
  paths: KnownPaths,
  session: Session,
  ask: Ask,
): RequestToJudge {
  const { cwd: folder, agent } = session.record;
  const { command } = ask;
  const toolAction: ToolAction = ask.toolAction ?? { kind: ask.kind, paths: [] };
  const script = command === undefined ? undefined : readScript(command);
  const startsIn = locate(paths, "folder" in toolAction ? toolAction.folder : folder, folder);
  // A `cd` may fail, or be skipped, so the command may be in any folder on the way.
  const runsIn = (script?.enters ?? []).reduce(
    (places, next) => places.flatMap((place) => [place, locate(paths, next, place.written)]),
    [startsIn],
  );
  const inShell = (kind: string, path: string | undefined, place = startsIn) =>
    actionOf(paths, session, { kind, paths: [path] }, place.written);
  const texts = ask.items?.map((item) => item.prompt) ?? [ask.title];
  const action = actionOf(paths, session, toolAction, folder, { command, script, texts });
  const writes = script?.writes.map((path) => inShell("edit", path)) ?? [];
  const mindsReads = script && bindingRules(session).some((rule) => rule.startsWith("read:"));
  const named = mindsReads ? [...script.reads, ...script.runs.flatMap(({ words }) => words.slice(1))] : [];
  const placesOf = (path: string | undefined) => (path === undefined || isAbsolute(path) ? [startsIn] : runsIn);
  const settingsFiles = catalog.ofAllFamilies("settingsFiles");
  const onItsBehalf = ask.onItsBehalf?.map((path) => actionOf(paths, session, { kind: "edit", paths: [path] }, folder));
  const touched = [action, ...writes, ...(onItsBehalf ?? [])].flatMap(({ locations }) =>
    locations.flatMap(({ real }) => real ?? []),
  );
  let targets: string[] | null | undefined;
  const userHome = userHomeOf(session.environment);
  return {
    ...action,
    kind: ask.kind,
    runsIn,
    remembered: grants.all().length > 0 ? grants.of(session.project).rules : [],
    writes,
    reads: [...new Set(named)]
      .filter((word) => word === undefined || (!word.startsWith("-") && word.length < 4096))
      .flatMap((word) => placesOf(word).map((place) => inShell("read", word, place))),
    asksForRules: agent?.asksForReads === true,
    onItsBehalf,
    around: {
      folder,
      home: paths.real(home.dir) ?? home.dir,
      userHome: paths.real(userHome) ?? userHome,
      settingsFiles,
      // Git is never run outside a sandbox in a folder that it writes.
      protectedTargets: () =>
        (targets ??= session.level.sandbox
          ? []
          : paths.protectedPaths(folder, touched, [...RUNS_CODE, ...settingsFiles], session.environment)),
    },
  };
}

/** Relative paths in `toolAction` are taken from `base`. */
function actionOf(
  paths: KnownPaths,
  session: Session,
  toolAction: ToolAction,
  base: string,
  more: Partial<Subject> = {},
): Action {
  const locations = toolAction.paths.map((path) => locate(paths, path, base));
  // As written and as resolved: an approval must match both, and a denial either.
  const both = locations.flatMap(({ written, real }) => [written, real ?? "/"]);
  const folderOf = ({ id }: Standing) => lineage<Session>(session).find((each) => each.id === id)?.record.cwd ?? base;
  return {
    locations,
    subjectFor: (node) => ({
      ...more,
      absolute: (glob, followLinks) => absoluteGlob(paths, glob, folderOf(node), session.environment, followLinks),
      kind: toolAction.kind,
      alsoKinds: toolAction.alsoKinds ?? [],
      paths: both.map((path) => [path, ...relativeSpellings(path, session, node)]),
      texts: toolAction.urls?.flatMap((url) => url ?? []) ?? more.texts ?? [],
      incomplete: [...toolAction.paths, ...(toolAction.urls ?? [])].includes(undefined),
    }),
  };
}

function locate(paths: KnownPaths, path: string | undefined, base: string): Location {
  return { written: resolve(base, path ?? "/"), real: path === undefined ? null : paths.real(path, base) };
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
