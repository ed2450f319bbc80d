/** What a land carries to its target: a worker's work, that work less a part of it, the undoing of it, or the worker's own target. */

import { AcpmuxError, hasReason, someOf } from "../../protocol/errors.js";
import { AGENT_MARKER } from "../../system/environment.js";
import { paragraphs, Work } from "../../workspace/candidate.js";
import type { WorkDone } from "../../workspace/catch-up.js";
import type { Checkout } from "../../workspace/checkout.js";
import { assertFinished, carryLargeFiles } from "../../workspace/finished-work.js";
import { Intake } from "../../workspace/intake.js";
import { Reversal } from "../../workspace/reversal.js";
import type { Uses } from "../services.js";
import { type LandOptions, otherTargetOf } from "../session/gate.js";
import type { LandedPart } from "../session/record.js";
import type { Session } from "../session/session.js";
import { accountOf, trailersOf } from "./account.js";
import { dependentsOf, toLeaveOut, toUndo } from "./landed-parts.js";
import { checkoutOf, completeCheckout } from "./making.js";
import { landMarker } from "./target-of.js";

export interface Cargo {
  change: Work | Reversal | Intake;
  /** The same for the same work, wherever the target is. */
  key: string;
  /** What the worker's checkout holds. An undo needs no checkout. */
  done?: WorkDone;
  /** Names of sessions. */
  without?: string[];
  dependents?: string[];
}

/** For an undo it is the worktree that the worker had, which says which repository this is and how a check is confined. */
export function checkoutToLand(services: Uses<"worktrees">, worker: Session, options: LandOptions): Checkout {
  const target = otherTargetOf(options);
  const variables = { [AGENT_MARKER]: landMarker(worker) };
  const { worktree } = worker.record;
  if (!target || !worktree) return checkoutOf(services, worker, variables);
  return services.worktrees.open({ ...worktree, target }, worker.environment, variables);
}

/** Takes the snapshot. Whatever the worker's checkout holds later is no part of this land. */
export async function cargoOf(
  services: Uses<"sessions" | "worktrees">,
  worker: Session,
  checkout: Checkout,
  options: LandOptions,
): Promise<Cargo> {
  if (options.undo) return undoing(services, worker, checkout);
  await completeCheckout(services, worker);
  if (options.intake) {
    const source = { name: worker.worktree?.target ?? "", commit: options.intake.commit };
    return { change: new Intake(checkout, source), key: "" };
  }
  await assertFinished(checkout, worker.name);
  const snapshot = await services.worktrees.snapshots.take(checkout, { forLand: true });
  if (!snapshot.commit.startsWith(options.expect ?? ""))
    throw new AcpmuxError(
      "land.changed",
      `${worker.name}'s work has changed since the diff ${options.expect?.slice(0, 12)}, so nothing was landed. Read \`acpmux diff ${worker.name}\` again.`,
    );
  const [work] = await Promise.all([Work.of(checkout, snapshot, accountOf(worker)), carryLargeFiles(checkout)]);
  const cargo = { change: work, key: snapshot.commit, done: { head: snapshot.parents[0], work: work.commit } };
  const leftOut = (options.without ?? []).map((id) => services.sessions.get(id));
  return leftOut.length > 0 ? leavingOut(leftOut, worker, checkout, cargo) : cargo;
}

async function undoing({ sessions }: Uses<"sessions">, worker: Session, checkout: Checkout): Promise<Cargo> {
  const parts = toUndo(worker);
  const dependents = await dependentsOf(checkout.store, worker, parts, sessions.all());
  return { change: reversalOf("Undo", worker, checkout, parts), key: "", dependents: listed(dependents) };
}

async function leavingOut(leftOut: Session[], lead: Session, checkout: Checkout, whole: Cargo & { change: Work }) {
  const staying = lead.subtree().filter((session) => !leftOut.includes(session));
  const latestFirst = leftOut
    .flatMap((session) => toLeaveOut(session, lead).map((part) => ({ session, part })))
    .sort((one, other) => other.part.at - one.part.at);
  const found = leftOut.map((session) => dependentsOf(checkout.store, session, toLeaveOut(session, lead), staying));
  const dependents = listed((await Promise.all(found)).flat());
  let work = whole.change;
  for (const { session, part } of latestFirst)
    work = await work
      .without(reversalOf("Leave out", session, checkout, [part]))
      .catch((error) => Promise.reject(namingDependents(error, dependents)));
  const key = [whole.key, ...leftOut.map(({ id }) => id).sort()].join(" ");
  return { ...whole, change: work, key, without: leftOut.map(({ name }) => name), dependents };
}

function reversalOf(verb: string, session: Session, checkout: Checkout, parts: LandedPart[]): Reversal {
  const { name, title } = session.record;
  const commits = parts.map(({ to }) => to).join(" and ");
  const body = `This takes back what ${commits} brought${title ? `: ${title}` : "."}`;
  return new Reversal(checkout, name, parts, paragraphs(`${verb} the work of ${name}`, body, trailersOf(session)));
}

/** A conflict or a failed check is most likely the doing of what depends on the work that is taken out. */
export function namingDependents(error: unknown, dependents: string[] | undefined): unknown {
  if (!dependents || !hasReason(error, "land.conflict", "land.check_failed")) return error;
  const [first, ...rest] = error.message.split("\n");
  const named = `${first} The work of ${someOf(dependents, 20)} may depend on what is taken out.`;
  return new AcpmuxError(error.reason, [named, ...rest].join("\n"));
}

const listed = (names: string[]) => (names.length > 0 ? [...new Set(names)] : undefined);
