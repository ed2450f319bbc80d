import { test } from "vitest";
import { changeGrants, changeMode, changePolicy, harnessChange } from "../../src/authority/change.js";
import { holdTo } from "../../src/authority/inherit.js";
import { effectivePolicy } from "../../src/authority/order.js";
import { sandboxAtStart } from "../../src/authority/sandbox.js";
import { lineage } from "../../src/authority/standing.js";
import { levelAtStart } from "../../src/authority/start.js";
import { claude } from "../../src/harness/claude.js";
import { DEFAULT_SETTINGS } from "../../src/protocol/settings.js";
import { expectVariety, playLevels, SEED } from "../support/level-model.js";
import { ACME_MODES } from "../support/rig.js";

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

test(`the rules keep every session within its parent over ${PURE_STEPS} random steps`, { timeout: 0 }, async () => {
  expectVariety(await playLevels(pureSystem(), SEED, PURE_STEPS), PURE_STEPS);
});
