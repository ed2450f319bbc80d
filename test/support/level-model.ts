import fc from "fast-check";
import { expect } from "vitest";

export const SEED = Number(process.env.MODEL_SEED ?? 1);

/** The test's own statement of the order, kept apart from the product's. */
const POLICIES = ["deny-all", "ask", "approve-reads", "approve-edits", "approve-all"];
const MODES = {
  claude: { default: 0, plan: 0, acceptEdits: 1, auto: 2, bypassPermissions: 3 },
  acme: { normal: 0, strict: 0, plan: 0, edit: 1, smart: 2, yolo: 3 },
};
const SETTINGS = [
  ["sessions.allowFullAccess", [true, true, false]],
  ["sessions.startLevel", ["asking", "full"]],
  ["local.maxPolicy", ["approve-all", "approve-all", "ask", "approve-edits"]],
  ["agents.allowWiderPolicy", [false, false, true]],
];
const MAX_SESSIONS = 12;
const HOST_LISTS = [[], ["a.test"], ["b.test"], ["a.test", "b.test"]];
const EXPECTED_REFUSALS = /person_required|full_access_off|not_family|caller_required|max_depth|sandbox.confined/;

const randomStep = fc.record({
  kind: fc.constantFrom(
    "start",
    "start",
    "policy",
    "policy",
    "policy",
    "mode",
    "mode",
    "mode",
    "setting",
    "default",
    "exit",
    "drift",
    "grants",
  ),
  actor: fc.constantFrom("person", "person", "local", "session"),
  dice: fc.array(fc.integer({ min: 0, max: 9999 }), { minLength: 7, maxLength: 7 }),
});

function modeIsWider(child, parent) {
  const [own, limit] = [child, parent].map(({ family, mode }) => MODES[family][mode]);
  return own > 0 && limit < 3 && (child.family !== parent.family || own > limit);
}

/**
 * Plays seeded random steps on `system` and checks after each that no session is wider than its parent, unless a lift
 * put it there and no ancestor has been narrowed since. `system.rows()` gives `{name, parent, family, policy, mode, hosts}`
 * with the effective policy and the mode that the agent is in. No lift takes a session out of its parent's sandbox.
 * Returns how often each thing happened.
 */
export async function playLevels(system, seed, steps) {
  const lifts = new Set();
  const counts = { started: 0, narrowed: 0, lifted: 0, refused: 0, confined: 0 };
  let rows = [];
  let allowsWider = false;
  let played = 0;
  const below = (name) => rows.filter((row) => row.parent === name).flatMap((row) => [row.name, ...below(row.name)]);

  async function play({ kind, actor, dice }) {
    const pick = (list) => list[dice.pop() % list.length];
    const target = pick(rows);
    if (kind === "setting") {
      const [key, values] = pick(SETTINGS);
      const value = pick(values);
      if (key === "agents.allowWiderPolicy") allowsWider = value;
      return system.set(key, value);
    }
    if (kind === "default") return system.setDefault(pick(POLICIES));
    if (kind === "start" || !target) {
      if (rows.length >= MAX_SESSIONS) return system.remove(target.name);
      const family = pick(Object.keys(MODES));
      const parent = pick([target, target, target, undefined])?.name;
      const policy = pick([...POLICIES, ...Array(7)]);
      const mode = pick([...Object.keys(MODES[family]), ...Array(7)]);
      const name = `s${played}`;
      const sandbox = pick([true, false, ...HOST_LISTS.map((hosts) => ({ hosts })), ...Array(8)]);
      await system.start(parent || actor !== "session" ? actor : "local", {
        name,
        family,
        parent,
        policy,
        mode,
        sandbox,
      });
      counts.started++;
      if (policy && (actor === "person" || (actor === "session" && allowsWider))) lifts.add(`policy ${name}`);
      if (mode && actor === "person") lifts.add(`mode ${name}`);
      return;
    }
    if (kind === "exit") return system.exit(target.name);
    if (kind === "grants")
      return (
        target.hosts &&
        system.setHosts(actor === "session" ? { session: pick(rows).name } : actor, target.name, pick(HOST_LISTS))
      );
    const modes = Object.keys(MODES[target.family]);
    if (kind === "drift") return system.drift(target.name, pick(modes.filter((mode) => mode !== "plan")));
    const value = pick(kind === "policy" ? [...POLICIES, null] : modes);
    await system.change(actor === "session" ? { session: pick(rows).name } : actor, target.name, kind, value);
    if (actor === "person") lifts.add(`${kind} ${target.name}`);
    const after = (await system.rows()).find(({ name }) => name === target.name);
    if (POLICIES.indexOf(after.policy) < POLICIES.indexOf(target.policy) || modeIsWider(target, after)) {
      counts.narrowed++;
      for (const name of below(target.name)) for (const field of ["policy", "mode"]) lifts.delete(`${field} ${name}`);
    }
  }

  for (let batch = 0; played < steps; batch++) {
    for (const step of fc.sample(randomStep, {
      seed: seed + batch,
      numRuns: Math.min(steps - played, 10_000),
      unbiased: true,
    })) {
      played++;
      await play(step).catch((error) => {
        if (!EXPECTED_REFUSALS.test(error.reason)) throw error;
        counts.refused++;
      });
      rows = await system.rows();
      for (const row of rows) {
        const parent = rows.find(({ name }) => name === row.parent);
        const wider = parent && {
          policy: POLICIES.indexOf(row.policy) > POLICIES.indexOf(parent.policy),
          mode: modeIsWider(row, parent),
        };
        if (parent?.hosts) {
          counts.confined++;
          if (!row.hosts?.every((host) => parent.hosts.includes(host)))
            expect.fail(`seed ${seed}, step ${played}: ${JSON.stringify({ step, row, parent })}`);
        }
        for (const field of ["policy", "mode"].filter((each) => wider?.[each])) {
          counts.lifted++;
          if (!lifts.has(`${field} ${row.name}`))
            expect.fail(`seed ${seed}, step ${played}: ${JSON.stringify({ step, row, parent })}`);
        }
      }
    }
  }
  return counts;
}

/** A run in which something hardly ever happened has not tested it. */
export function expectVariety(counts, steps) {
  for (const [what, count] of Object.entries(counts)) expect(count, what).toBeGreaterThan(steps / 50);
}
