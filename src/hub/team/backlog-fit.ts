/** Where a later feed differs from the team that it goes to. */

import { effectivePolicy, policyExceeds } from "../../authority/order.js";
import { isSamePool, poolText } from "../../authority/pool.js";
import type { Settings } from "../../authority/standing.js";
import { hashSecret } from "../../identity/tokens.js";
import { someOf } from "../../protocol/errors.js";
import { LOCAL_RUNNER } from "../../protocol/runners.js";
import type { TicketEntry } from "../../protocol/tickets.js";
import type { Session } from "../session/session.js";
import type { StartRequest } from "./start-draft.js";

export const hashOf = ({ title, body }: TicketEntry) => hashSecret(`${title}\n${body}`).slice(0, 12);

/** By their names in the backlog, which a rename does not change. */
export function ticketsOf(root: Session): Map<string, Session> {
  return new Map(
    [...root.children].flatMap((child) =>
      child.record.ticket?.key ? [[child.record.ticket.key, child] as const] : [],
    ),
  );
}

/** What a team runs on is settled at its start, and a later feed must not seem to have changed it. */
export function misfitOf(root: Session, asked: StartRequest, settings: Settings): string | undefined {
  const { record, level } = root;
  const { harness, model, review, sandbox, on, policy, rules } = asked;
  const lacked = (["autoDeny", "ask"] as const).flatMap(
    (list) => rules?.[list].filter((rule) => !level.rules[list].includes(rule)) ?? [],
  );
  if (!record.backlog) return "is a session, and not the root of a backlog";
  if ((sandbox || on) && !level.sandbox) return "was started without a sandbox";
  if (on && !wasStartedOn(on, record.on)) return `runs on ${poolText(record.on)}`;
  if (policy && policyExceeds(effectivePolicy(root, settings), policy))
    return `runs under ${effectivePolicy(root, settings)}`;
  if (lacked.length > 0) return `lacks the rule ${someOf(lacked)}`;
  if ((harness && harness !== record.harness) || (model && model !== record.model))
    return `runs on ${[record.harness, record.model].filter(Boolean).join("/")}`;
  return review && review !== record.review ? `is reviewed by ${record.review ?? "nobody"}` : undefined;
}

/** A machine without a sandbox has dropped itself from the pool, and the same command must still fit there. */
function wasStartedOn(named: string[], pool: readonly string[] | undefined): boolean {
  const elsewhere = named.filter((name) => name !== LOCAL_RUNNER);
  return isSamePool(named, pool) || isSamePool(elsewhere, pool);
}

/** A tracker's list may be cut short or filtered, so a ticket that is missing from it is named and not dropped. */
export function differencesOf(root: Session, entries: TicketEntry[], ticked: string[]): string[] {
  const written = new Map(entries.map((entry) => [entry.name, hashOf(entry)]));
  const named = (has: (key: string, session: Session) => boolean) =>
    someOf(
      [...ticketsOf(root)].flatMap(([key, session]) => (has(key, session) ? session.name : [])),
      10,
    );
  const missing = named((key, { hasNotBegun }) => hasNotBegun && !written.has(key) && !ticked.includes(key));
  const late = named(
    (key, { hasNotBegun, record }) => !hasNotBegun && written.has(key) && written.get(key) !== record.ticket?.written,
  );
  return [
    missing && `Not in this file, and still to run: ${missing}. \`acpmux session rm\` drops a ticket.`,
    late && `Changed in the file after it began, so the change is not run: ${late}. Send it, or give it a new name.`,
  ].filter(Boolean);
}
