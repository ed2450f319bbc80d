/** What the daemon does with a request by itself. */

import type { Policy } from "../protocol/levels.js";
import type { RequestKind } from "../protocol/rows.js";
import { effectivePolicy, hasFullAccess } from "./order.js";
import type { Location, PathContext } from "./paths.js";
import { isProtected, liesInFolder } from "./paths.js";
import type { Subject } from "./rules.js";
import { approves, approvesCommand, namesOneFile, restricts } from "./rules.js";
import type { Script } from "./shell.js";
import type { Settings, Standing } from "./standing.js";
import { lineage } from "./standing.js";

export interface Action {
  locations: Location[];
  /** What is asked, with its relative paths read from the folder of the session or of one of its ancestors. */
  subjectFor(node: Standing): Subject;
}

export interface RequestToJudge extends Action {
  kind: RequestKind;
  around: PathContext;
  /** Every folder that its command may run in. */
  runsIn: Location[];
  /** The approve rules that the person has remembered for the session's project. */
  remembered: readonly string[];
  /** The edits that its command makes by redirection. */
  writes: Action[];
  /** The files that its command's arguments may name. */
  reads: Action[];
  /** The harness reads in its folder unasked, and was only made to ask so that a rule can bind. */
  asksForRules: boolean;
  /** Set for what acpmux would do for the session, such as a setup or a land: the files that this would change. */
  onItsBehalf?: Action[];
}

export type Verdict = { action: "ask" } | { action: "allow" | "deny"; by: "policy" | "rule"; because: string };

const ASK: Verdict = { action: "ask" };
const READING_KINDS = ["read", "search", "fetch", "think"];
const WRITING_KINDS = ["edit", "delete", "move"];

export function judge(session: Standing, request: RequestToJudge, settings: Settings): Verdict {
  const policy = effectivePolicy(session, settings);
  if (policy === "deny-all") return { action: "deny", by: "policy", because: policy };
  const { onItsBehalf } = request;
  const restriction = restrictionOn(session, [request, ...request.writes, ...request.reads, ...(onItsBehalf ?? [])]);
  if (restriction) return restriction;
  if (request.kind !== "permission") return ASK;

  if (onItsBehalf && session.level.toggle) return ASK;
  if (onItsBehalf && hasFullAccess(session)) return { action: "allow", by: "policy", because: "full access" };
  if (policy !== "approve-all" && onItsBehalf?.some((edit) => mayBeProtected(edit, request.around))) return ASK;
  const { kind, script } = request.subjectFor(session);
  const rule = script ? ruleForCommand(session, request, script, policy) : ruleForAction(session, request, request);
  if (rule) return { action: "allow", by: "rule", because: rule };
  const isRoutineRead = request.asksForRules && kind === "read" && allInFolder(request, request.around);
  return isRoutineRead || policyApproves(policy, kind, request, request.around)
    ? { action: "allow", by: "policy", because: policy }
    : ASK;
}

/** What the deny and ask rules of the session and its ancestors say. A deny rule that may match asks. */
export function restrictionOn(session: Standing, actions: Action[]): Verdict | undefined {
  const matches = (list: "autoDeny" | "ask") =>
    lineage(session).flatMap((node) => {
      const rules = node.level.rules[list];
      const subjects =
        rules.length > 0 ? actions.flatMap((each) => [each.subjectFor(session), each.subjectFor(node)]) : [];
      return rules.flatMap((rule) => subjects.map((subject) => ({ rule, match: restricts(rule, subject) })));
    });
  const denials = matches("autoDeny");
  const denial = denials.find(({ match }) => match === "yes");
  if (denial) return { action: "deny", by: "rule", because: denial.rule };
  return [...denials, ...matches("ask")].some(({ match }) => match !== "no") ? ASK : undefined;
}

/** The deny and ask rules that bind a session: its own and its ancestors'. */
export function bindingRules(session: Standing): string[] {
  return lineage(session).flatMap(({ level: { rules } }) => [...rules.autoDeny, ...rules.ask]);
}

function policyApproves(policy: Policy, kind: string, action: Action, around: PathContext): boolean {
  if (policy === "approve-all") return true;
  if (READING_KINDS.includes(kind)) return policy !== "ask";
  return (
    policy === "approve-edits" && kind === "edit" && allInFolder(action, around) && !mayBeProtected(action, around)
  );
}

function ruleForCommand(
  session: Standing,
  request: RequestToJudge,
  script: Script,
  policy: Policy,
): string | undefined {
  const { around, runsIn, writes } = request;
  const rules = script.written.map((command) =>
    approvingRules(session, request).find((rule) => approvesCommand(rule, command)),
  );
  if (!script.plain || rules.includes(undefined) || !runsIn.every((folder) => liesInFolder(folder, around)))
    return undefined;
  const mayWrite = (edit: Action) =>
    ruleForAction(session, edit, request) || policyApproves(policy, "edit", edit, around);
  return writes.every(mayWrite) ? [...new Set(rules)].join(", ") : undefined;
}

/** A project's rules reach no session that a remote started, and nothing below a plan that is not approved yet. */
function approvingRules(session: Standing, { remembered }: RequestToJudge): readonly string[] {
  const isRestrained = session.remoteOrigin || lineage(session).some(({ level }) => level.toggle);
  return [...session.level.rules.autoApprove, ...(isRestrained ? [] : remembered)];
}

function ruleForAction(session: Standing, action: Action, request: RequestToJudge): string | undefined {
  const { around } = request;
  const { kind } = action.subjectFor(session);
  const writes = WRITING_KINDS.includes(kind) || (!READING_KINDS.includes(kind) && action.locations.length > 0);
  return approvingRules(session, request).find(
    (rule) =>
      approves(rule, action.subjectFor(authorOf(rule, session))) &&
      (!writes || namesOneFile(rule) || !mayBeProtected(action, around)),
  );
}

function allInFolder({ locations }: Action, around: PathContext): boolean {
  return locations.length > 0 && locations.every((location) => liesInFolder(location, around));
}

function mayBeProtected({ locations }: Action, around: PathContext): boolean {
  return locations.length === 0 || locations.some((location) => isProtected(location, around));
}

/** Whose approve rule this is a copy of. It is read from that session's folder, so it means the same in a subfolder. */
function authorOf(rule: string, session: Standing): Standing {
  const { parent, outsideParent } = session;
  return !outsideParent && parent?.level.rules.autoApprove.includes(rule) ? authorOf(rule, parent) : session;
}
