import { withCause } from "../../authority/causes.js";
import { holdTo } from "../../authority/inherit.js";
import { effectivePolicy, sameLevel, sameMode } from "../../authority/order.js";
import type { SettingsStore } from "../../config/user-settings.js";
import type { Attribution } from "../../protocol/events.js";
import { refusalAt } from "./gate.js";
import type { Session } from "./session.js";
import type { Sessions } from "./sessions.js";

/** Holds a session to what its parent would pass on now: by narrowing it, or by barring it if it cannot be narrowed. */
export class Holds {
  constructor(
    private readonly sessions: Sessions,
    private readonly settings: SettingsStore,
  ) {}

  /** What a child remembers of its starter, to tell later whether that has changed. */
  stamp(starter: Session | null): string {
    if (!starter) return "";
    const { current } = this.settings;
    const { policy, mode, toggle } = starter.level;
    return JSON.stringify([
      effectivePolicy(starter, current),
      policy,
      mode,
      toggle,
      current["sessions.allowFullAccess"],
    ]);
  }

  /** For a session that is about to run. Its parent may have changed since the start was judged. */
  beforeLaunch(session: Session): void {
    const { parent, record } = session;
    const starterLevel = this.stamp(parent);
    if (record.needsParentCheck && record.needsParentCheck.starterLevel !== starterLevel) {
      this.sessions.apply(session, { type: "parent_checked", starterLevel });
      this.hold(session, { by: "daemon" });
    }
    const bar = session.blocker("barred");
    if (bar) throw refusalAt(bar, session);
  }

  /** `changed` is the ancestor whose change this follows. Returns whether the session's agent has to follow too. */
  hold(session: Session, who: Attribution, changed = session.parent): boolean {
    const { parent, level: before } = session;
    if (!parent || !changed) return false;
    const held = holdTo(parent, session, this.settings.current);
    const level = withCause(before, held.level, { kind: "followed", ancestorId: changed.id });
    const note = (kind: "narrowed" | "changed", why: string) =>
      this.sessions.apply(session, { type: "level_set", level, kind, why, who });
    if (held.barred && !session.blocker("barred")) {
      note("narrowed", `barred from running when ${changed.name} was narrowed`);
      this.sessions.apply(session, { type: "gate_closed", blocker: { reason: "barred" } });
    } else if (!held.barred && session.blocker("barred")) {
      note("changed", `no longer barred, as it is within ${parent.name}'s level again`);
      this.sessions.apply(session, { type: "gate_opened", reason: "barred" });
    } else if (!sameLevel(before, level)) note("narrowed", `narrowed when ${changed.name} was`);
    return held.barred || !sameMode(before, level);
  }
}
