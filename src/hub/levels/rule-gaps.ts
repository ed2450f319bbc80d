import { rankOf } from "../../authority/order.js";
import { kindOfRule } from "../../authority/rules.js";
import { readsPastRules } from "../agent/controls.js";
import type { Session } from "../session/session.js";

/** Where the rules of a session cannot bind: one has an empty glob, or a harness in its tree does not ask. */
export function ruleWarnings(root: Session): string[] {
  const { autoDeny, ask, autoApprove } = root.level.rules;
  const empty = [...autoDeny, ...ask, ...autoApprove]
    .filter((rule) => rule.trimEnd() === `${kindOfRule(rule)}:`)
    .map((rule) => `${rule} has an empty glob. To match everything, write ${kindOfRule(rule)}:* instead.`);
  const warnings = [...autoDeny, ...ask].flatMap((rule) =>
    root.subtree().flatMap((session) => gapsIn(session, kindOfRule(rule)).map((gap) => `${rule} ${gap}.`)),
  );
  return [...new Set([...empty, ...warnings])];
}

function gapsIn(session: Session, kind: string): string[] {
  const { name, level, modes, harnessFamily, record } = session;
  if (["question", "plan", "form"].includes(kind)) return [];
  const rank = rankOf(modes, level.mode);
  if (rank !== "asking" && (rank !== "edits" || ["edit", "delete", "move", "execute", "*"].includes(kind)))
    return [`binds only what is asked, and ${name} in mode ${level.mode ?? "(its own)"} does much without asking`];
  const gaps = Object.entries(harnessFamily.ruleGaps ?? {}).filter(([each]) => kind === each || kind === "*");
  const isLate = kind === "read" && record.turn && readsPastRules(session);
  return [
    ...gaps.map(([, why]) => `binds only what is asked, and ${why}`),
    ...(isLate ? [`binds ${name} from its next turn`] : []),
  ];
}
