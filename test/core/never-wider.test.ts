import { expect, test } from "vitest";
import { changeGrants, changeMode, changePolicy, harnessChange } from "../../src/authority/change.js";
import { holdTo } from "../../src/authority/inherit.js";
import { effectivePolicy } from "../../src/authority/order.js";
import { sandboxAtStart } from "../../src/authority/sandbox.js";
import { lineage } from "../../src/authority/standing.js";
import { levelAtStart } from "../../src/authority/start.js";
import { claude } from "../../src/harness/claude.js";
import { DEFAULT_SETTINGS } from "../../src/protocol/settings.js";
import { playLevels } from "../support/level-model.js";
import { ACME_MODES, startRig } from "../support/rig.js";

const SEED = Number(process.env.MODEL_SEED ?? 1);
const PURE_STEPS = Number(process.env.MODEL_STEPS ?? 20_000);

function pureSystem() {
  const settings = { ...DEFAULT_SETTINGS, defaultPolicy: "ask" };
  const tables = { claude: claude.modes, acme: ACME_MODES };
  const nodes = new Map();
  const subtree = (root) => [...nodes.values()].filter((node) => lineage(node).includes(root));
  const actorOf = (who) => (who.session ? { kind: "session", session: nodes.get(who.session) } : { kind: who });
  const apply = (node, change) => {
    node.level = change.level;
    if (change.narrows)
      for (const each of subtree(node).slice(1)) each.level = holdTo(each.parent, each, settings).level;
  };
  return {
    rows: () =>
      [...nodes.values()].map((node) => {
        const { name, parent, family, level } = node;
        return {
          name,
          parent: parent?.name,
          family,
          policy: effectivePolicy(node, settings),
          mode: level.toggle ?? level.mode,
          hosts: level.sandbox?.hosts,
        };
      }),
    set: (key, value) => Object.assign(settings, { [key]: value }),
    setDefault: (defaultPolicy) => Object.assign(settings, { defaultPolicy }),
    remove: (name) => subtree(nodes.get(name)).map((node) => nodes.delete(node.name)),
    exit() {},
    setHosts(who, name, hosts) {
      apply(nodes.get(name), changeGrants(actorOf(who), nodes.get(name), { hosts }));
    },
    start(kind, { name, family, parent, policy, mode, sandbox }) {
      const starter = nodes.get(parent) ?? null;
      const child = { family, modes: tables[family], outsideParent: false };
      const start = {
        actor: { kind, session: starter },
        starter,
        child,
        named: { policy, mode },
        defaults: {},
        folderTrusted: true,
        sandbox: sandboxAtStart({ kind, session: starter }, sandbox, starter ? [starter] : [], settings),
      };
      nodes.set(name, { ...child, id: name, name, parent: starter, level: levelAtStart(start, settings) });
    },
    change(who, name, field, value) {
      const actor = actorOf(who);
      const node = nodes.get(name);
      apply(
        node,
        field === "policy" ? changePolicy(actor, node, value, settings) : changeMode(actor, node, value, settings),
      );
    },
    drift(name, mode) {
      const change = harnessChange(nodes.get(name), mode);
      if (change) apply(nodes.get(name), change);
    },
  };
}

function daemonSystem(rig) {
  const running = (name) => rig.puppets.findLast((puppet) => puppet.name === name && puppet.alive);
  const awake = async (name) => {
    if (!(await rig.row(name)).live) await rig.prompt(name, "wake up");
    return running(name);
  };
  const withClient = async (who, act) => {
    if (!who.session) return act(rig[who]);
    const client = rig.as(await awake(who.session));
    return act(client).finally(() => client.close());
  };
  return {
    async rows() {
      const { sessions } = await rig.person.call("_acpmux/sessions", {});
      return sessions.map(({ name, parent, family, effectivePolicy: policy, mode, live }) => ({
        ...{ name, family, policy, mode: live ? running(name).mode : mode },
        parent: sessions.find(({ sessionId }) => sessionId === parent)?.name,
      }));
    },
    set: (key, value) => rig.set(key, value),
    setDefault: (permissionPolicy) => rig.reconfigure({ permissionPolicy }),
    remove: (sessionId) => rig.person.call("_acpmux/remove", { sessionId }),
    async exit(name) {
      await running(name)?.exit();
      await rig.rowWhen(name, (row) => !row.live);
    },
    start: (who, { name, family, ...fields }) =>
      withClient(who === "session" ? { session: fields.parent } : who, (client) =>
        rig.start(name, { harness: family, ...fields }, client),
      ),
    change: (who, sessionId, field, value) =>
      withClient(who, (client) => client.call(`_acpmux/set_${field}`, { sessionId, [field]: value })),
    async drift(name, mode) {
      const agent = await awake(name);
      agent.switchTo(mode);
      await agent.sync();
      // A turn begins only once its agent is in the mode that it should be in.
      for (const row of (await rig.person.call("_acpmux/sessions", {})).sessions)
        if (row.live) await rig.prompt(row.name, "settled?");
    },
  };
}

function expectVariety(counts, steps) {
  for (const count of Object.values(counts)) expect(count).toBeGreaterThan(steps / 50);
}

test(`the rules keep every session within its parent over ${PURE_STEPS} random steps`, { timeout: 0 }, async () => {
  expectVariety(await playLevels(pureSystem(), SEED, PURE_STEPS), PURE_STEPS);
});

test("the daemon keeps every agent within its parent over 2000 random steps", { timeout: 300_000 }, async () => {
  const rig = await startRig();
  await rig.person.call("_acpmux/trust/add", { folder: rig.project });
  expectVariety(await playLevels(daemonSystem(rig), SEED, 2000), 2000);
});
