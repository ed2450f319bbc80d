/** The sandbox as a part of a level: who gets one, with which grants, and what a session inside may call. */

import { AcpmuxError, someOf } from "../protocol/errors.js";
import type { Grants, ModeTable } from "../protocol/levels.js";
import { isWithin } from "../protocol/paths.js";
import { callerRequired, personRequired } from "./actors.js";
import type { Sandbox } from "./order.js";
import { actsAnywhereUnasked, effectivePolicy, grantsBeyond, grantsWithin, rankOf } from "./order.js";
import { allowanceOf } from "./remote.js";
import type { Actor, Level, Settings, Standing } from "./standing.js";
import { lineage } from "./standing.js";

export type NamedSandbox = boolean | Partial<Grants> | undefined;

/** `bounds` are the sessions that the new one comes from: its starter, its caller, and the source of a fork. */
export function sandboxAtStart(
  actor: Actor,
  named: NamedSandbox,
  bounds: Standing[],
  settings: Settings,
): Sandbox | undefined {
  const limit = bounds.reduce<Sandbox | undefined>((most, { level }) => grantsWithin(most, level.sandbox), undefined);
  const isRequired = limit !== undefined || settings["sessions.sandbox"] === "always";
  if (named === false && isRequired) {
    const why = limit ? "it comes from a sandboxed session" : "sessions.sandbox is always";
    throw new AcpmuxError("sandbox.confined", `The session must be sandboxed, because ${why}. Leave \`sandbox\` out.`);
  }
  if (!named && !isRequired) return undefined;
  const lists = typeof named === "object" ? named : {};
  const sandbox = { hosts: lists.hosts ?? limit?.hosts ?? [], write: lists.write ?? limit?.write ?? [] };
  const extra = grantsBeyond(sandbox, limit ?? { hosts: [], write: [] });
  if (extra.length > 0 && (limit || !mayGrantAtStart(actor, settings))) {
    const holder = bounds.find(({ level }) => level.sandbox);
    throw personRequired(`Granting ${someOf(extra)}`, holder && `acpmux session set ${holder.name} --allow-host …`);
  }
  return sandbox;
}

/** Besides the person, only a caller who could have run anything with no sandbox at all. */
function mayGrantAtStart(actor: Actor, settings: Settings): boolean {
  return actor.kind === "person" || (settings["sessions.sandbox"] === "off" && mayRunAnything(actor, settings));
}

export function mayRunAnything(actor: Actor, settings: Settings): boolean {
  if (actor.kind === "local") return settings["local.maxPolicy"] === "approve-all";
  if (actor.kind === "remote") return allowanceOf(actor).policy === "approve-all";
  if (actor.kind !== "session") return actor.kind === "person";
  return !actor.session.level.toggle && actsAnywhereUnasked(actor.session, effectivePolicy(actor.session, settings));
}

/** Rules bind only what a harness asks about, so a sandboxed session that has any keeps asking. */
export function askingForRules(level: Level, modes: ModeTable, inherited: string[] = []): Level {
  const [asking] = modes.asking;
  const isBound = [...level.rules.autoDeny, ...level.rules.ask, ...inherited].length > 0;
  if (!level.sandbox || !isBound || !asking || rankOf(modes, level.mode) === "asking") return level;
  return { ...level, mode: asking, fullByDefault: false, modeCause: { kind: "for_rules" } };
}

/** The topmost session of the sandboxed part of its tree. Grants are shared, and sessions are seen, from there down. */
export function sandboxedRoot<Node extends Standing & { readonly parent: Node | null }>(session: Node): Node {
  return lineage<Node>(session).findLast(({ level }) => level.sandbox) ?? session;
}

export function seesEveryTeam(actor: Actor): boolean {
  return actor.kind !== "session" || !actor.session.level.sandbox;
}

/** Whether the actor may know that the session exists. */
export function sees(actor: Actor, session: Standing): boolean {
  if (actor.kind !== "session" || seesEveryTeam(actor)) return true;
  return lineage(session).some(({ id }) => id === sandboxedRoot(actor.session).id);
}

/** A method that is not listed is refused, so that a new one is closed to a sandbox until someone has thought about it. */
const OPEN_TO_SANDBOXES = [
  /^(initialize|session\/.+|_acpmux\/subsession\/.+)$/,
  /^_acpmux\/(start|backlog|dispatch|send|stop|sessions|info|last|events|search|attach|detach|watch|wait|pending|audit|tasks)$/,
  /^_acpmux\/(diff|land|land_all|undo|digest|queue|queue\/edit|permission_respond|set_(level|policy|mode|rules|sandbox|budget))$/,
  /^_acpmux\/(branches|sync|remove)$/,
  /^_acpmux\/(mcp|schema|harnesses|settings\/(get|list))$/,
];

/** `actor` is who a connection from inside a sandbox has been fixed as. */
export function assertMayCallFromSandbox(actor: Actor, method: string): void {
  if (actor.kind !== "session") throw callerRequired(actor);
  if (OPEN_TO_SANDBOXES.some((open) => open.test(method))) return;
  throw new AcpmuxError(
    "sandbox.confined",
    `${method.replace("_acpmux/", "")} cannot be called from a sandbox. Tell the user what you need.`,
  );
}

/**
 * A session that comes from a sandbox works where that sandbox does, at `root`. No other works in a sandbox's clone,
 * where a harness would run the hooks that the sandbox wrote.
 */
export function assertWithinSandbox(folder: string, root: string | undefined, clones: string): void {
  if (root === undefined ? !isWithin(folder, clones) : isWithin(folder, root)) return;
  const why = root
    ? `is outside the sandbox, which works in ${root}. Leave the folder out`
    : "is a sandbox's checkout. Start under its session, with --parent";
  throw new AcpmuxError("sandbox.confined", `${folder} ${why}.`);
}

/** A sandbox that could write one of these could change acpmux itself, or whatever the user runs next. */
export function assertMayBeWritable(
  path: string,
  {
    settings,
    ...homes
  }: { acpmux: string; socket: string; user: string; program: string; node: string; settings: string[] },
): void {
  const overlapped =
    [...Object.values(homes), ...settings].find((kept) => isWithin(kept, path)) ??
    [homes.acpmux, homes.program].find((kept) => isWithin(path, kept));
  if (!overlapped) return;
  throw new AcpmuxError(
    "sandbox.confined",
    `A sandbox cannot write ${path}, which overlaps your home, acpmux's home or a program's files or settings (${overlapped}). ` +
      "Choose a project's folder, or a cache.",
  );
}

/** What a sandbox has only stand-ins for: its harness's keys, or also the tokens of a sign-in that refreshes itself. */
export type Withheld = "keys" | "sign-in";

/** A sandboxed agent must gain no secret by starting a child, so that child gets no sign-in that its starter lacks. */
export function withheldFrom(family: string, sandboxedStarter?: { family: string; withholds?: Withheld }): Withheld {
  const lacksIt = sandboxedStarter && (sandboxedStarter.family !== family || sandboxedStarter.withholds === "sign-in");
  return lacksIt ? "sign-in" : "keys";
}
