import { EventEmitter } from "node:events";
import { type Change, changeMode, changePolicy, changeRules, matchingMode, modeChange } from "../authority/change.js";
import { holdTo, noAskingMode } from "../authority/inherit.js";
import { effectivePolicy, modeExceeds } from "../authority/order.js";
import { type Level, lineage, type World } from "../authority/standing.js";
import { AcpmuxError } from "../protocol/errors.js";
import { type Attribution, describeActor, type EventOf } from "../protocol/events.js";
import type { Policy, Rules } from "../protocol/levels.js";
import { knownModes } from "./agent-controls.js";
import type { ModeGuard } from "./mode-guard.js";
import type { Session } from "./session.js";
import { attribution, type Caller, type Sessions } from "./sessions.js";

type ChangeKind = EventOf<"level_changed">["change"];

/** Records every change of a session's level, and carries a narrowing down its tree. */
export class Levels extends EventEmitter<{ changed: [sessions: Session[]] }> {
  constructor(
    private readonly sessions: Sessions,
    private readonly guard: ModeGuard,
    private readonly world: World,
  ) {
    super();
    guard.on("moved", (session, change) => void this.apply(session, change, { by: "harness" }));
  }

  async setPolicy(actor: Caller, session: Session, policy: Policy | null, tree = false): Promise<void> {
    await this.applyToEach(actor, tree ? session.subtree() : [session], (target) =>
      changePolicy(actor, target, policy, this.world),
    );
  }

  async setRules(actor: Caller, session: Session, rules: Rules): Promise<void> {
    await this.apply(session, changeRules(actor, session, rules), attribution(actor));
  }

  async setMode(
    actor: Caller,
    session: Session,
    mode: string,
    options: { tree?: boolean; opener?: boolean },
  ): Promise<void> {
    this.assertKnownMode(session, mode);
    const before = session.level;
    const earlier = new Set(session.subtree());
    const change = changeMode(actor, session, mode, options.opener ?? false, this.world);
    session.record.stranded &&= actor.kind !== "person";
    const refusal = await this.apply(session, change, attribution(actor));
    if (refusal && change.widens) {
      // A change that came meanwhile stands.
      const { mode, toggle } = sameMode(session.level, change.level) ? before : session.level;
      const restored = { ...session.level, mode, toggle };
      // Only what started meanwhile can have inherited the mode. The others keep their levels, lifts included.
      const back = { level: restored, widens: false, narrows: true, lifts: false };
      await this.apply(session, back, { by: "daemon" }, earlier);
      throw refusal;
    }
    if (!options.tree) return;
    await this.applyToEach(actor, session.subtree().slice(1), (target) => {
      const matching = matchingMode(session, target);
      return matching === undefined ? undefined : changeMode(actor, target, matching, false, this.world);
    });
  }

  /** Follows a decision that switches the mode. The caller has checked that its author may. */
  switchMode(session: Session, mode: string, who: Attribution, liftAncestors = false): void {
    const change = modeChange(session, mode);
    void this.apply(session, change, who);
    for (const ancestor of liftAncestors ? lineage(session).slice(1) : []) {
      const matching = matchingMode(session, ancestor);
      if (matching && modeExceeds(ancestor, matching, ancestor))
        void this.apply(ancestor, modeChange(ancestor, matching), who);
    }
  }

  /** What a child remembers of its starter, to tell at the hold whether that has changed. */
  stamp(starter: Session | null): string {
    if (!starter) return "";
    const { policy, mode, toggle } = starter.level;
    const fullAllowed = this.world.settings["sessions.allowFullAccess"];
    return JSON.stringify([effectivePolicy(starter, this.world), policy, mode, toggle, fullAllowed]);
  }

  /** Holds a session that is about to run to its starter as that is now. */
  holdToStarter(session: Session): void {
    const { parent, record } = session;
    const starterLevel = this.stamp(parent);
    if (!parent || !(record.stranded || (record.unheld && record.unheld.starterLevel !== starterLevel))) return;
    if (record.unheld) record.unheld = { starterLevel };
    this.hold(session, parent, { by: "daemon" });
    if (record.stranded) throw noAskingMode(session, parent.name);
  }

  record(session: Session, level: Level, change: ChangeKind, why: string, who: Attribution): void {
    const rules = level.rules === session.level.rules ? undefined : level.rules;
    session.record.level = change === "started" ? level : { ...level, changed: why };
    session.levelChanges++;
    const mode = level.toggle ?? level.mode;
    this.sessions.log(session, { kind: "level_changed", change, policy: level.policy, mode, rules, why, ...who });
    this.sessions.save(session);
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
    if (sameLevel(session.level, change.level)) return undefined;
    const moves = !sameMode(session.level, change.level);
    const kind = change.lifts ? "lifted" : change.widens ? "widened" : change.narrows ? "narrowed" : "changed";
    const above = change.lifts ? ` above ${session.parent?.name}` : "";
    this.record(session, change.level, kind, `${kind}${above} by ${describeActor(who)}`, who);
    const subtree = session.subtree();
    const followers = subtree.slice(1).map((descendant) => {
      this.sessions.touch(descendant);
      const held = change.narrows && !spared?.has(descendant);
      const moved = held && descendant.parent && this.hold(descendant, descendant.parent, who, session);
      return moved ? this.guard.enforce(descendant) : undefined;
    });
    const own = moves ? this.guard.enforce(session, { mayRefuse: change.widens }) : undefined;
    this.emit("changed", subtree);
    await Promise.all(followers);
    return own;
  }

  /** Returns whether its agent has to follow. */
  private hold(session: Session, parent: Session, who: Attribution, cause = parent): boolean {
    const { level, stranded } = holdTo(parent, session, this.world);
    const moved = !sameMode(session.level, level) || stranded;
    if (!sameLevel(session.level, level) || (stranded && !session.record.stranded)) {
      const why = stranded ? `barred from running when ${cause.name} was narrowed` : `narrowed when ${cause.name} was`;
      this.record(session, level, "narrowed", why, who);
    }
    session.record.stranded = stranded || undefined;
    return moved;
  }

  private assertKnownMode(session: Session, mode: string): void {
    const known = knownModes(session, this.sessions.offerOf(session));
    if (known.includes(mode)) return;
    const way = known.length > 0 ? `Choose from ${known.join(", ")}.` : "Its harness offers no modes.";
    throw new AcpmuxError("mode.unknown", `${session.name} has no mode "${mode}". ${way}`);
  }
}

function sameMode(first: Level, second: Level): boolean {
  return first.mode === second.mode && first.toggle === second.toggle;
}

function sameLevel(first: Level, second: Level): boolean {
  return (
    sameMode(first, second) &&
    first.policy === second.policy &&
    first.liftedPolicy === second.liftedPolicy &&
    JSON.stringify(first.rules) === JSON.stringify(second.rules)
  );
}
