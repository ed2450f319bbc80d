import { withCause } from "../../authority/causes.js";
import {
  type Change,
  changeGrants,
  changeMode,
  changePolicy,
  changeRules,
  matchingMode,
  modeChange,
} from "../../authority/change.js";
import { liftsBar } from "../../authority/life-cycle.js";
import { modeExceeds, sameLevel, sameMode } from "../../authority/order.js";
import type { Effect, Wanted } from "../../authority/plan-change.js";
import { planChange } from "../../authority/plan-change.js";
import { assertNoPathsOn } from "../../authority/pool.js";
import { type Level, lineage } from "../../authority/standing.js";
import { assertNoLinkIn } from "../../machine/globs.js";
import { AcpmuxError } from "../../protocol/errors.js";
import { type Attribution, describeActor } from "../../protocol/events.js";
import type { Grants, Policy, Rules } from "../../protocol/levels.js";
import { copyRules } from "../../protocol/levels.js";
import { knownModes, writesPastGrants } from "../agent/controls.js";
import type { ModeGuard } from "../agent/mode-guard.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import { attribution, type Caller, type Session } from "../session/session.js";
import { grantedPaths } from "./granted-paths.js";

/** Changes a session's level, and carries a narrowing down its tree. */
export class Levels {
  constructor(
    private readonly services: Uses<
      "catalog" | "events" | "grants" | "holds" | "home" | "machine" | "sessions" | "settings"
    >,
    private readonly guard: ModeGuard,
  ) {}

  readonly reactions: Reactions = {
    settings_changed: () => {
      const { sessions, holds } = this.services;
      for (const session of sessions.all()) if (session.blocker("barred")) holds.hold(session, { by: "daemon" });
    },
  };

  async setPolicy(actor: Caller, session: Session, policy: Policy | null, tree = false): Promise<void> {
    await this.applyToEach(actor, tree ? session.subtree() : [session], (target) =>
      changePolicy(actor, target, policy, this.services.settings.current),
    );
  }

  /** Resolves with what it did, or with `dryRun` would do. `widening` names all the sessions that the caller agreed to widen. */
  async setLevel(
    actor: Caller,
    session: Session,
    wanted: Wanted & { dryRun?: boolean; widening?: string[] },
  ): Promise<Effect[]> {
    const { sessions, settings } = this.services;
    if (wanted.mode !== undefined) this.assertKnownMode(session, wanted.mode);
    const { steps, effects } = planChange(actor, session.subtree(), wanted, settings.current);
    const unexpected = effects.find(
      ({ widens, sessionId }) => widens && wanted.widening?.includes(sessionId) === false,
    );
    if (unexpected)
      throw new AcpmuxError(
        "policy_changed",
        `That would now widen ${unexpected.name} too, so nothing was changed. Look at it again.`,
      );
    if (wanted.dryRun) return effects;
    // Only a harness can still refuse, and only a wider mode. So those come first, and are taken back if one does.
    const before = new Map(steps.map(({ sessionId }) => [sessionId, sessions.get(sessionId).level]));
    try {
      for (const step of steps) if ("mode" in step) await this.setMode(actor, sessions.get(step.sessionId), step.mode);
    } catch (error) {
      for (const [id, level] of before)
        await this.apply(sessions.get(id), { level, widens: false, narrows: false, lifts: false }, { by: "daemon" });
      throw error;
    }
    await Promise.all(
      steps.map((step) => "policy" in step && this.setPolicy(actor, sessions.get(step.sessionId), step.policy)),
    );
    return effects;
  }

  /** With `tree`, its descendants get its approve rules too. Its other rules bind them anyway. */
  async setRules(actor: Caller, session: Session, rules: Rules, tree = false): Promise<void> {
    const added = rules.autoApprove.filter((rule) => !session.level.rules.autoApprove.includes(rule));
    await assertNoLinkIn(this.services.machine, added, session.record.cwd, session.environment);
    const changeOf = (target: Session) =>
      target === session ? changeRules(actor, target, rules) : withApprovals(actor, target, rules.autoApprove);
    const dropped = session.level.rules.autoApprove.filter((rule) => !rules.autoApprove.includes(rule));
    await this.applyToEach(actor, tree ? session.subtree() : [session], changeOf);
    this.services.grants.remove(session.id, dropped);
  }

  approveInTree(actor: Caller, root: Session, rules: string[]): void {
    void this.applyToEach(actor, root.subtree(), (target) => withApprovals(actor, target, rules));
  }

  /** Takes rules and hosts that were remembered for a team from all of its sessions. */
  async revokeInTree(actor: Caller, root: Session, revoked: string[]): Promise<void> {
    const without = (list: readonly string[]) => list.filter((each) => !revoked.includes(each));
    for (const session of root.subtree()) {
      const { rules, sandbox } = session.level;
      const level = {
        ...session.level,
        rules: { ...rules, autoApprove: without(rules.autoApprove) },
        sandbox: sandbox && { ...sandbox, hosts: without(sandbox.hosts) },
      };
      await this.apply(
        session,
        { level, widens: false, narrows: true, lifts: false },
        attribution(actor),
        new Set(root.subtree()),
      );
    }
  }

  /** What is taken away leaves its descendants too, and what is added reaches them. */
  async setGrants(actor: Caller, session: Session, named: Partial<Grants>): Promise<void> {
    assertNoPathsOn(session.record.on, named.write ?? []);
    const write =
      named.write &&
      (await grantedPaths(this.services, named.write, session.environment, session.level.sandbox?.write));
    const before = session.level.sandbox;
    const change = changeGrants(actor, session, { ...named, write });
    const { hosts = [], write: paths = [] } = change.level.sandbox ?? {};
    const applied = this.apply(session, change, attribution(actor));
    this.services.grants.remove(session.root.id, before?.hosts.filter((host) => !hosts.includes(host)) ?? []);
    const added = {
      hosts: hosts.filter((host) => !before?.hosts.includes(host)),
      write: paths.filter((path) => !before?.write.includes(path)),
    };
    if (change.widens) this.grant(actor, session, added);
    await Promise.all([
      applied,
      ...session
        .subtree()
        .filter(writesPastGrants)
        .map((each) => this.guard.end(each, "a path was taken from its sandbox")),
    ]);
  }

  /** Adds to the grants of every sandbox in a tree. */
  grant(actor: Caller, root: Session, added: Grants): void {
    for (const session of root.subtree()) {
      const { sandbox } = session.level;
      const joined = (list: keyof Grants) => [...new Set([...(sandbox?.[list] ?? []), ...added[list]])];
      if (sandbox)
        void this.apply(
          session,
          changeGrants(actor, session, { hosts: joined("hosts"), write: joined("write") }),
          attribution(actor),
        );
    }
  }

  async setMode(actor: Caller, session: Session, mode: string, tree = false): Promise<void> {
    const { settings } = this.services;
    this.assertKnownMode(session, mode);
    const before = session.level;
    const earlier = new Set(session.subtree());
    const change = changeMode(actor, session, mode, settings.current);
    if (session.blocker("barred") && liftsBar(actor)) this.liftBar(session, change.level, attribution(actor));
    const refusal = await this.apply(session, change, attribution(actor));
    if (refusal && change.widens) {
      // The agent refused, so go back. A change that came meanwhile stands.
      const { mode, toggle } = sameMode(session.level, change.level) ? before : session.level;
      const back = { level: { ...session.level, mode, toggle }, widens: false, narrows: true, lifts: false };
      // Only what started meanwhile can have inherited the mode. The others keep their levels, lifts included.
      await this.apply(session, back, { by: "daemon" }, earlier);
      throw refusal;
    }
    if (!tree) return;
    await this.applyToEach(actor, session.subtree().slice(1), (target) => {
      const matching = matchingMode(session, target);
      return matching === undefined ? undefined : changeMode(actor, target, matching, settings.current);
    });
  }

  /** Follows a decision that switches the mode. The caller has checked that its author may. */
  switchMode(session: Session, mode: string, who: Attribution, liftAncestors = false): void {
    void this.apply(session, modeChange(session, mode), who);
    for (const ancestor of liftAncestors ? lineage(session).slice(1) : []) {
      const matching = matchingMode(session, ancestor);
      if (matching && modeExceeds(ancestor, matching, ancestor))
        void this.apply(ancestor, modeChange(ancestor, matching), who);
    }
  }

  /** The harness went to a mode that is no wider, and the level follows it. */
  followHarness(session: Session, change: Change): void {
    void this.apply(session, change, { by: "harness" });
  }

  private liftBar(session: Session, wanted: Level, who: Attribution): void {
    const { sessions } = this.services;
    const level: Level = { ...wanted, modeCause: { kind: "set", verb: "widened", who } };
    const why = `lifted above ${session.parent?.name} by ${describeActor(who)}`;
    sessions.apply(session, { type: "level_set", level, kind: "lifted", why, who });
    sessions.apply(session, { type: "gate_opened", reason: "barred" });
  }

  /** Every target is checked before any is changed, and checked again in turn, as its parent has changed by then. */
  private async applyToEach(actor: Caller, targets: Session[], changeOf: (target: Session) => Change | undefined) {
    for (const target of targets) changeOf(target);
    const applied = targets.map((target) => {
      const change = changeOf(target);
      return change && this.apply(target, change, attribution(actor));
    });
    await Promise.all(applied);
  }

  /** Takes effect at once. The promise settles when the agents have followed, with the session's own refusal if any. */
  private async apply(
    session: Session,
    change: Change,
    who: Attribution,
    spared?: Set<Session>,
  ): Promise<AcpmuxError | undefined> {
    const { sessions, holds, events } = this.services;
    const before = session.level;
    if (sameLevel(before, change.level)) return undefined;
    const verb = change.widens ? "widened" : change.narrows ? "narrowed" : "changed";
    const level = withCause(before, change.level, { kind: "set", verb, who });
    const why = `${change.lifts ? `lifted above ${session.parent?.name}` : verb} by ${describeActor(who)}`;
    sessions.apply(session, { type: "level_set", level, kind: change.lifts ? "lifted" : verb, why, who });
    const subtree = session.subtree();
    const followers = subtree.slice(1).map((descendant) => {
      sessions.touch(descendant);
      const isHeld = (change.narrows && !spared?.has(descendant)) || descendant.blocker("barred");
      return isHeld && holds.hold(descendant, who, session) ? this.guard.enforce(descendant) : undefined;
    });
    const own = sameMode(before, level) ? undefined : this.guard.enforce(session, { mayRefuse: change.widens });
    events.emit("levels_changed", { sessions: subtree });
    await Promise.all(followers);
    return own;
  }

  private assertKnownMode(session: Session, mode: string): void {
    const known = knownModes(session, this.services.sessions.offerOf(session));
    if (known.includes(mode)) return;
    const way = known.length > 0 ? `Choose from ${known.join(", ")}.` : "Its harness offers no modes.";
    throw new AcpmuxError("mode.unknown", `${session.name} has no mode "${mode}". ${way}`);
  }
}

function withApprovals(actor: Caller, target: Session, added: readonly string[]): Change {
  const rules = copyRules(target.level.rules);
  return changeRules(actor, target, { ...rules, autoApprove: [...new Set([...rules.autoApprove, ...added])] });
}
