/** What a daemon passes on to a host. The host sees only the link, so the sending side answers for its own callers. */
import { AcpmuxError } from "../protocol/errors.js";
import type { Cap, Policy } from "../protocol/levels.js";
import { decideCommand } from "../protocol/request-text.js";
import type { PendingRequest } from "../protocol/rows.js";
import { callerRequired, personRequired } from "./actors.js";
import { mayChoose } from "./decide.js";
import { inheritedMode, passesFullByDefault, startCeiling } from "./inherit.js";
import { policyExceeds, rankOf } from "./order.js";
import { allowanceOf, UNLIMITED } from "./remote.js";
import { type Actor, lineage, type Settings, type Standing } from "./standing.js";

/** A host is shown this machine's sessions alone, so that links form no chain and no loop. */
export function seesHosts(actor: Actor): boolean {
  if (actor.kind === "session" && actor.session.level.sandbox) return false;
  return actor.kind !== "unpaired" && !(actor.kind === "remote" && actor.device.kind === "host");
}

/** The cap on a call that changes a host's session. No session has a descendant there, so a session only reads. */
export function capOnSteering(actor: Actor, targetName: string): Cap {
  if (actor.kind === "person" || actor.kind === "local") return UNLIMITED;
  if (actor.kind === "remote") return allowanceOf(actor);
  throw new AcpmuxError(
    "subsessions.not_family",
    `${targetName} runs on another machine, where a session can read and wait but not steer. Tell the user, who can ` +
      `run \`acpmux attach ${targetName}\`.`,
  );
}

/** `request` is as the host last reported it. The host would take any decision on the link for the person's. */
export function assertMayRelayDecision(
  actor: Actor,
  targetName: string,
  request: PendingRequest | undefined,
  { permissionId, optionId, answers }: { permissionId: string; optionId?: string; answers?: unknown },
): void {
  if (actor.kind === "person" || actor.kind === "remote") return;
  const option = request?.options?.find((offered) => offered.optionId === optionId);
  const choice = option ? ({ kind: "option", option } as const) : ({ kind: "deny" } as const);
  const understood = answers === undefined && (optionId === undefined || option !== undefined);
  const asked = request ?? ({ kind: "permission", permissionId, answerable: false } as const);
  if (understood && mayChoose({ actor, opener: false, request: asked, choice })) return;
  throw personRequired(`Deciding ${targetName}'s ${asked.kind}`, decideCommand(targetName, asked));
}

/** The cap on a start: what the caller could have started here, in a folder that is not its own. */
export function capOnStart(actor: Actor, settings: Settings): Cap {
  if (actor.kind === "person") return UNLIMITED;
  if (actor.kind === "local") return { ...UNLIMITED, policy: settings["local.maxPolicy"], wideModes: false };
  if (actor.kind === "remote") return allowanceOf(actor);
  if (actor.kind === "session") return sessionCap(actor.session, settings);
  throw callerRequired(actor);
}

/** The host would refuse it too, but could not name the command that works here. */
export function assertMayDispatchUnder(actor: Actor, namedPolicy: Policy | undefined, settings: Settings): void {
  const cap = capOnStart(actor, settings);
  if (actor.kind === "remote" || !namedPolicy || !policyExceeds(namedPolicy, cap.policy)) return;
  throw personRequired(
    `Dispatching under ${namedPolicy}, above the ${cap.policy} that the caller may pass on,`,
    `acpmux dispatch --policy ${namedPolicy}`,
  );
}

function sessionCap(session: Standing, settings: Settings): Cap {
  const elsewhere = { family: session.family, modes: session.modes, outsideParent: true };
  const passedOn = rankOf(session.modes, inheritedMode(session, elsewhere, settings) ?? null);
  const binding = (list: "autoDeny" | "ask") => [
    ...new Set(lineage(session).flatMap(({ level }) => level.rules[list])),
  ];
  return {
    policy: startCeiling(session, elsewhere, settings),
    // Full access by default is this daemon's choice, for its own trusted folders.
    wideModes: passedOn === "full" && !passesFullByDefault(session),
    anyFolder: false,
    launchFields: false,
    starter: { name: session.name, autoDeny: binding("autoDeny"), ask: binding("ask") },
  };
}
