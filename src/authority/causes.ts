/** Why a level is what it is. A cause holds ids and facts, and is put into words only when it is shown. */

import { type Attribution, describeActor } from "../protocol/events.js";
import { effectivePolicy, modeExceeds, policyCeiling, policyExceeds, sameMode } from "./order.js";
import { type Level, lineage, type Settings, type Standing } from "./standing.js";

/** Why a starter passes on less than it has. */
export type Restraint = "remote" | "planning" | "outside";

export type Cause =
  | { kind: "default" | "named" | "preset" | "inherited" | "local_limit" }
  | { kind: "named_by_person" | "start_level" | "untrusted" | "no_asking_mode" }
  | { kind: "sandbox" | "for_rules" }
  | { kind: "restrained"; restraint: Restraint }
  /** `by` is such as "device phone" or "session lead on host laptop". */
  | { kind: "remote"; by: string }
  | { kind: "set"; verb: "narrowed" | "widened" | "changed"; who: Attribution }
  | { kind: "followed"; ancestorId: string }
  /** The level was changed by a release that did not record how. */
  | { kind: "unrecorded" };

/** `after`, with `cause` noted for each part in which it differs from `before`. */
export function withCause(before: Level, after: Level, cause: Cause): Level {
  return {
    ...after,
    policyCause:
      before.policy === after.policy && before.liftedPolicy === after.liftedPolicy ? after.policyCause : cause,
    modeCause: sameMode(before, after) ? after.modeCause : cause,
  };
}

/** Why the session has its effective policy and its mode now, such as "inherited from lead". */
export function explainLevel(session: Standing, settings: Settings): string {
  return [explainPolicy(session, settings), explainMode(session)].filter(Boolean).join("; ");
}

function explainPolicy(session: Standing, settings: Settings): string {
  const { parent, level } = session;
  const policy = effectivePolicy(session, settings);
  if (parent && policy !== (level.policy ?? settings.defaultPolicy)) return `capped by ${parent.name}`;
  if (parent && policyExceeds(policy, policyCeiling(parent, session.outsideParent, settings))) {
    return level.liftedByStarter
      ? `lifted by ${parent.name} under agents.allowWiderPolicy`
      : `lifted above ${parent.name} by the person`;
  }
  if (level.policy === null && level.policyCause.kind === "set") return "the default";
  return describeCause(level.policyCause, session);
}

function explainMode(session: Standing): string | undefined {
  const { parent, level } = session;
  const { modeCause: cause } = level;
  const mode = `mode ${level.toggle ?? level.mode}`;
  const byPerson = cause.kind === "named_by_person" || (cause.kind === "set" && cause.who.by === "person");
  if (parent && byPerson && modeExceeds(session, level.mode, parent))
    return `${mode} lifted above ${parent.name} by the person`;
  if (cause.kind === "default" || cause.kind === "unrecorded" || cause.kind === "sandbox") return undefined;
  const isSentence = cause.kind === "start_level" || cause.kind === "untrusted" || cause.kind === "no_asking_mode";
  return isSentence ? describeCause(cause, session) : `${mode} ${describeCause(cause, session)}`;
}

function describeCause(cause: Cause, session: Standing): string {
  const parent = session.parent?.name;
  const nameOf = (id: string) => lineage(session).find((node) => node.id === id)?.name;
  switch (cause.kind) {
    case "default":
      return "the default";
    case "named":
      return parent ? `named at its start under ${parent}` : "named at its start";
    case "preset":
      return "from its preset or its family's default";
    case "inherited":
      return `inherited from ${parent}`;
    case "local_limit":
      return "capped by local.maxPolicy at its start";
    case "named_by_person":
      return "named by the person";
    case "start_level":
      return "full access from sessions.startLevel";
    case "untrusted":
      return "full access by default applies only in trusted folders (acpmux trust add)";
    case "no_asking_mode":
      return "its harness has no known asking mode, so it does not ask unless it chooses to";
    case "sandbox":
      return "the default in a sandbox";
    case "for_rules":
      return "so that its rules bind";
    case "restrained":
      return `inherited from ${parent}, and limited because ${describeRestraint(cause.restraint, `${parent}`)}`;
    case "remote":
      return `started by ${cause.by}`;
    case "set": {
      const { bySession } = cause.who;
      return `${cause.verb} by ${bySession ? `session ${nameOf(bySession.session)}` : describeActor(cause.who)}`;
    }
    case "followed":
      return `narrowed to stay within ${nameOf(cause.ancestorId)}`;
    case "unrecorded":
      return "changed since its start (acpmux audit says how)";
  }
}

function describeRestraint(restraint: Restraint, parent: string): string {
  if (restraint === "outside") return `it works outside ${parent}'s folder`;
  return restraint === "remote" ? `${parent} was started remotely` : `${parent} was planning when it started`;
}
