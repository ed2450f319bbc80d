/** The guard on paired devices and hosts: where, and how freely, they may start and drive sessions here. */
import { AcpmuxError } from "../protocol/errors.js";
import type { Allowance, Cap, Policy } from "../protocol/levels.js";
import { type Child, noAskingMode } from "./inherit.js";
import { effectivePolicy, narrowest, policyExceeds, rankOf } from "./order.js";
import type { Actor, Level, Remote, Settings, Standing } from "./standing.js";

export const UNLIMITED: Allowance = { policy: "approve-all", wideModes: true, anyFolder: true, launchFields: true };
const GUARDED: Allowance = { policy: "ask", wideModes: false, anyFolder: false, launchFields: false };

export function allowanceOf({ device, cap = UNLIMITED }: Remote): Allowance {
  const own = device.fullAccess ? UNLIMITED : GUARDED;
  return {
    policy: narrowest(own.policy, cap.policy),
    wideModes: own.wideModes && cap.wideModes,
    anyFolder: own.anyFolder && cap.anyFolder,
    launchFields: own.launchFields && cap.launchFields,
  };
}

export function underCap<Caller extends Actor>(actor: Caller, cap: Cap | undefined): Caller {
  return cap && actor.kind === "remote" ? { ...actor, cap } : actor;
}

/** "device NAME" or "host NAME", so that the name that it chose never reads as a person's. */
export function describeRemote({ device }: Remote): string {
  return `${device.kind} ${device.name}`;
}

/** `what` is the sentence's subject. */
export function beyondAllowance(actor: Remote, what: string, command: string): AcpmuxError {
  const who = describeRemote(actor);
  if (actor.device.fullAccess) {
    return new AcpmuxError(
      "remote.capped",
      `${what} is more than its caller on ${who} may do. The person can do it from there.`,
    );
  }
  return new AcpmuxError(
    "remote.not_allowed",
    `${what} needs Full access, which ${who} does not have. On that daemon's machine the person can run ` +
      `\`${command}\`, or turn it on with \`acpmux device set ${actor.device.id} --full-access on\`.`,
  );
}

/** Whatever a remote tells a session that is wider than its allowance, it would get done more freely than it may. */
export function assertMayDrive(actor: Actor, target: Standing, settings: Settings): void {
  if (actor.kind !== "remote") return;
  const allowed = allowanceOf(actor);
  const policy = effectivePolicy(target, settings);
  const { mode, rules } = target.level;
  const excess =
    (policyExceeds(policy, allowed.policy) && `under ${policy}`) ||
    (!allowed.wideModes && rankOf(target.modes, mode) !== "asking" && `in mode ${mode ?? "(its own)"}`) ||
    (allowed.policy !== "approve-all" && rules.autoApprove.length > 0 && "with rules that approve");
  if (excess)
    throw beyondAllowance(actor, `Driving ${target.name}, which runs ${excess},`, `acpmux attach ${target.name}`);
}

type Named = { policy?: Policy; mode?: string };

/** Checks the level that a remote names. What a session's dispatch leaves out, it inherits, as far as it is allowed. */
export function namedByRemote(
  actor: Remote,
  { modes }: Child,
  named: Named,
  defaults: Named,
  settings: Settings,
): Named {
  const allowed = allowanceOf(actor);
  if (named.policy && policyExceeds(named.policy, allowed.policy)) {
    throw beyondAllowance(actor, `Starting a session under ${named.policy}`, `acpmux new --policy ${named.policy}`);
  }
  const asks = (mode: string) => (rankOf(modes, mode) ?? (modes.toggles.includes(mode) && "asking")) === "asking";
  if (named.mode && !allowed.wideModes && !asks(named.mode)) {
    throw beyondAllowance(actor, `Starting a session in mode ${named.mode}`, "acpmux new --mode");
  }
  if (!actor.cap?.starter) return named;
  const full = allowed.wideModes && settings["sessions.allowFullAccess"] && !(defaults.mode && asks(defaults.mode));
  return {
    policy: named.policy ?? narrowest(allowed.policy, defaults.policy ?? allowed.policy),
    mode: named.mode ?? (full ? modes.full[0] : undefined),
  };
}

/** Brings what defaults and inheritance gave within the allowance. The policy is fixed, since a default can widen. */
export function confine(actor: Remote, child: Child, level: Level, settings: Settings): Level {
  const allowed = allowanceOf(actor);
  const starter = actor.cap?.starter;
  const anyPolicy = allowed.policy === "approve-all";
  const keepsMode = allowed.wideModes || rankOf(child.modes, level.mode) === "asking";
  const mode = keepsMode ? level.mode : child.modes.asking[0];
  if (mode === undefined) throw noAskingMode(child, `${describeRemote(actor)} may run it`);
  return {
    ...level,
    policy: anyPolicy ? level.policy : narrowest(level.policy ?? settings.defaultPolicy, allowed.policy),
    mode,
    toggle: keepsMode ? level.toggle : null,
    rules: {
      autoDeny: starter?.autoDeny ?? [],
      ask: starter?.ask ?? [],
      autoApprove: anyPolicy ? level.rules.autoApprove : [],
    },
    fullByDefault: level.fullByDefault && keepsMode,
    policyCause: {
      kind: "remote",
      by: starter ? `session ${starter.name} on ${describeRemote(actor)}` : describeRemote(actor),
    },
    modeCause: keepsMode ? level.modeCause : { kind: "default" },
  };
}
