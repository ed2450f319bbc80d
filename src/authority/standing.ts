import type { Frozen } from "../protocol/json.js";
import type { Cap, Grants, ModeTable, Policy, Rules } from "../protocol/levels.js";
import type { Device } from "../protocol/rows.js";
import type { UserSettings } from "../protocol/settings.js";
import type { Cause } from "./causes.js";

/** How freely a session runs, and why. It is stored with the session, and replaced whole when it changes. */
export interface Level {
  /** The session's own policy; null follows the daemon's default. */
  policy: Policy | null;
  /** Null is the harness's own mode, for a family whose table has none that fits. */
  mode: string | null;
  /** A toggle such as `plan` that is on over `mode`. */
  toggle: string | null;
  rules: Frozen<Rules>;
  /** Absent for a session that is not sandboxed. */
  sandbox?: Frozen<Grants>;
  /** How far above its parent's policy the session may run, because the person lifted it there. */
  liftedPolicy: Policy | null;
  /** The session's starter lifted it, under `agents.allowWiderPolicy`, and so can still steer it. */
  liftedByStarter: boolean;
  /** The session's full access came from `sessions.startLevel`; the person did not choose it for this session. */
  fullByDefault: boolean;
  /** What last set the policy, and what last set the mode. */
  policyCause: Cause;
  modeCause: Cause;
}

/** A session as the rules see it. */
export interface Standing {
  readonly id: string;
  readonly name: string;
  readonly parent: Standing | null;
  readonly family: string;
  readonly modes: ModeTable;
  readonly level: Level;
  /** The session's folder is outside its parent's, and outside that repository's worktrees. */
  readonly outsideParent: boolean;
  readonly remoteOrigin: boolean;
  readonly personStarted: boolean;
  /** acpmux started the session to judge its parent's work. */
  readonly isReviewer?: boolean;
  /** The local client that started the session. */
  readonly opener?: string;
}

/** The person's settings, and the default policy from config.json. */
export type Settings = Readonly<UserSettings & { defaultPolicy: Policy }>;

/** A paired device or host. `cap` is set for a call that a host relays. */
export interface Remote {
  kind: "remote";
  device: Device;
  cap?: Cap;
}

export type Actor<Session extends Standing = Standing> =
  | { kind: "person" }
  | { kind: "session"; session: Session }
  | { kind: "local"; clientId?: string }
  | Remote
  /** A client that claimed to be a session and could not prove it. It may do less than a local client. */
  | { kind: "unproven" }
  /** A client that came from outside the unix socket without a key. It may only pair. */
  | { kind: "unpaired" };

export const NO_RULES: Rules = { autoDeny: [], ask: [], autoApprove: [] };

/** The session, then its ancestors up to the root. */
export function lineage<Node extends { readonly parent: Node | null }>(session: Node): Node[] {
  const chain: Node[] = [];
  for (let node: Node | null = session; node; node = node.parent) chain.push(node);
  return chain;
}

/** A copy of `session` at another level. Spreading would miss the getters of a live session. */
export function withLevel(session: Standing, level: Level): Standing {
  const { id, name, parent, family, modes, outsideParent, remoteOrigin, personStarted, isReviewer } = session;
  return { id, name, parent, family, modes, outsideParent, remoteOrigin, personStarted, isReviewer, level };
}
