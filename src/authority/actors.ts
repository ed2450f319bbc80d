/** Who may do what at all, and whom a session reaches. */
import { AcpmuxError } from "../protocol/errors.js";
import type { ActorKind } from "../protocol/events.js";
import type { Method } from "../protocol/methods/define.js";
import type { Device } from "../protocol/rows.js";
import { isWider } from "./inherit.js";
import { type Actor, lineage, type Settings, type Standing } from "./standing.js";

const AS_PERSON = "in their own terminal, where acpmux asks for the passphrase";

/** `what` is the sentence's subject; `command` is what the person would run. */
export function personRequired(what: string, command?: string): AcpmuxError {
  const how = command ? `run \`${command}\`` : "do it";
  return new AcpmuxError("permission.person_required", `${what} needs the person. They can ${how} ${AS_PERSON}.`);
}

/**
 * A device's or host's key is remote wherever it is shown. Otherwise a claim to be a session outweighs a person key,
 * whether or not the claim holds. Only the unix socket carries such a claim, and only there is a connection without
 * any proof worth something.
 */
export function identify<Session extends Standing>(proof: {
  onSocket: boolean;
  claimsSession: boolean;
  session: Session | undefined;
  personKeyValid: boolean;
  /** What the key was paired as, if it came from a pairing. */
  device?: Device;
  clientId: string;
}): Actor<Session> {
  if (proof.device && proof.device.kind !== "browser") return { kind: "remote", device: proof.device };
  if (!proof.onSocket) return { kind: proof.personKeyValid ? "person" : "unpaired" };
  if (proof.claimsSession) return proof.session ? { kind: "session", session: proof.session } : { kind: "unproven" };
  return proof.personKeyValid ? { kind: "person" } : { kind: "local", clientId: proof.clientId };
}

export function assertMayCall(
  actor: Actor,
  method: string,
  { actors, command }: Pick<Method, "actors" | "command">,
): void {
  if (actors.includes(actor.kind)) return;
  if (actor.kind === "unpaired") {
    throw new AcpmuxError(
      "pairing.required",
      "This connection is not paired. Run `acpmux web` or `acpmux device pair` for a link that pairs it.",
    );
  }
  if (method === "_acpmux/settings/set") {
    throw new AcpmuxError(
      "settings.user_only",
      `Only the person changes settings. They can run \`acpmux settings set\` ${AS_PERSON}.`,
    );
  }
  if (!actors.includes("person") && !actors.includes("session")) throw linkRequired();
  if (method === "_acpmux/permission_respond" || !actors.includes("session")) {
    throw personRequired(`Calling ${method.replace("_acpmux/", "")}`, command);
  }
  throw callerRequired(actor);
}

export function linkRequired(): AcpmuxError {
  return new AcpmuxError("pairing.required", "Only another machine's link calls this. `acpmux host add` makes one.");
}

export function callerRequired(actor: Actor): AcpmuxError {
  const cause = actor.kind === "unproven" ? "the caller's is missing, wrong or has ended" : "the caller showed none";
  return new AcpmuxError(
    "subsessions.caller_required",
    `This needs a running session's token, and ${cause}. Call it from an agent that acpmux started.`,
  );
}

/** A session reaches its descendants, down to any reviewer, or chat that the person started. Other actors reach everyone. */
export function assertReaches(actor: Actor, target: Standing): void {
  if (actor.kind !== "session") return;
  const caller = actor.session;
  const chain = lineage(target);
  const distance = chain.findIndex((node) => node.id === caller.id);
  if (distance < 1) {
    throw new AcpmuxError(
      "subsessions.not_family",
      `${target.name} is not a sub-session of ${caller.name}. A session reaches only what it started, at any depth; ` +
        "list_sessions shows those.",
    );
  }
  if (chain.slice(0, distance).some((node) => node.isReviewer)) {
    throw new AcpmuxError(
      "subsessions.not_family",
      `${target.name} reviews work that ${caller.name} has a part in, so only the person steers it. Wait for its verdict.`,
    );
  }
  if (chain.slice(0, distance).some((node) => node.personStarted)) {
    throw new AcpmuxError(
      "subsessions.person_started",
      `${target.name} belongs to a chat that the person started, so only they steer it. Tell the user what you need.`,
    );
  }
}

/** Whether stopping a session stops this child of it too. */
export function stopReaches(actor: Actor, child: Standing): boolean {
  return actor.kind !== "session" || !child.personStarted;
}

/** For `parent`, and for the source of a fork: a session may name itself or what it reaches. */
export function assertMayNameParent(actor: Actor, named: Standing): void {
  if (actor.kind === "unproven") throw callerRequired(actor);
  if (actor.kind === "session" && actor.session.id !== named.id) assertReaches(actor, named);
}

/** Whether the actor is a session, and that descendant of it runs more freely than it does. */
export function isWiderThanCaller(actor: Actor, target: Standing, settings: Settings): boolean {
  return actor.kind === "session" && actor.session.id !== target.id && isWider(target, actor.session, settings);
}

/** Whatever a session tells a wider one, it would get done more freely than it may do itself. */
export function assertNotWider(actor: Actor, target: Standing, settings: Settings): void {
  if (actor.kind !== "session" || !isWiderThanCaller(actor, target, settings)) return;
  const caller = actor.session;
  throw new AcpmuxError(
    "subsessions.receiver_wider",
    `${target.name} runs more freely than ${caller.name}, so only the person can steer it. Tell the user, who can ` +
      `run \`acpmux send ${target.name}\` or narrow it with \`acpmux session set\`.`,
  );
}

export function assertMaySend(
  actor: Actor,
  target: Standing,
  stoppedBy: ActorKind | undefined,
  settings: Settings,
): void {
  assertReaches(actor, target);
  assertNotWider(actor, target, settings);
  if (actor.kind === "session" && stoppedBy !== undefined && stoppedBy !== "session") {
    throw new AcpmuxError(
      "session.stopped",
      `The user stopped ${target.name}, and it stays stopped until they send to it. Tell them if it is still needed.`,
    );
  }
}

/**
 * Whether the actor is the local client that started this session or an ancestor of it. Such a client may decide the
 * session's requests if it could have chosen approve-all anyway.
 */
export function isOpener(actor: Actor, session: Standing, settings: Settings): boolean {
  if (actor.kind !== "local" || !actor.clientId || settings["local.maxPolicy"] !== "approve-all") return false;
  return lineage(session).some(({ opener }) => opener === actor.clientId);
}

/** Whoever enrols becomes the person, so no agent may be there to do it first. */
export function assertMayEnrol(actor: Actor, enrolled: boolean, liveAgents: number): void {
  if (actor.kind === "person") return;
  if (enrolled) throw personRequired("Changing the passphrase", "acpmux person setup");
  if (liveAgents > 0) {
    throw new AcpmuxError(
      "person.agents_alive",
      "The first passphrase is set while no agent is running. Run `acpmux person setup --end-agents`; their " +
        "sessions resume on the next prompt.",
    );
  }
}
