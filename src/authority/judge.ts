/** What the daemon does with a request by itself. */

import type { RequestKind } from "../protocol/rows.js";
import { effectivePolicy } from "./order.js";
import { type Locations, staysInFolder } from "./paths.js";
import { approves, restricts, type Subject } from "./rules.js";
import { lineage, type Settings, type Standing } from "./standing.js";

export interface RequestToJudge extends Locations {
  kind: RequestKind;
  /** What is asked, with its relative paths read from the folder of the session or of one of its ancestors. */
  subjectFor(node: Standing): Subject;
}

export type Verdict = { action: "ask" } | { action: "allow" | "deny"; by: "policy" | "rule"; because: string };

const READING_KINDS = ["read", "search", "fetch", "think"];

export function judge(session: Standing, request: RequestToJudge, settings: Settings): Verdict {
  const policy = effectivePolicy(session, settings);
  if (policy === "deny-all") return { action: "deny", by: "policy", because: policy };
  const subject = request.subjectFor(session);
  const chain = lineage(session);
  const restricting = (list: "autoDeny" | "ask") =>
    chain.flatMap((node) =>
      node.level.rules[list].filter((rule) => restricts(rule, subject) || restricts(rule, request.subjectFor(node))),
    );
  const [denial] = restricting("autoDeny");
  if (denial) return { action: "deny", by: "rule", because: denial };
  if (request.kind !== "permission") return { action: "ask" };
  if (restricting("ask").length > 0) return { action: "ask" };
  const approval = session.level.rules.autoApprove.find((rule) =>
    approves(rule, request.subjectFor(authorOf(rule, session))),
  );
  if (approval) return { action: "allow", by: "rule", because: approval };
  const approved =
    policy === "approve-all" ||
    (policy !== "ask" && READING_KINDS.includes(subject.kind)) ||
    (policy === "approve-edits" && subject.kind === "edit" && staysInFolder(request));
  return approved ? { action: "allow", by: "policy", because: policy } : { action: "ask" };
}

/** Whose approve rule this is a copy of. It is read from that session's folder, so it means the same in a subfolder. */
function authorOf(rule: string, session: Standing): Standing {
  const { parent, outsideParent } = session;
  return !outsideParent && parent?.level.rules.autoApprove.includes(rule) ? authorOf(rule, parent) : session;
}
