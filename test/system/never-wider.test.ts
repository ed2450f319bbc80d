/** The model of levels, played on the real daemon with real sandboxes. The core suite plays it on the rules alone. */
import { hostname } from "node:os";
import { expect, test } from "vitest";
import { expectVariety, playLevels, SEED } from "../support/level-model.js";
import { Rig } from "../support/rig.js";

const STEPS = Number(process.env.MODEL_DAEMON_STEPS ?? 2000);

/** By the agent's own account, and not the daemon's: a sandbox has a host name of its own. */
const isConfined = (agent) => agent.hostname !== hostname();

function daemonSystem(rig) {
  const running = (name) => rig.puppets.findLast((puppet) => puppet.name === name && puppet.alive);
  const awake = async (name) => {
    if (!(await rig.row(name)).live) await rig.prompt(name, "wake up");
    return running(name);
  };
  const withClient = async (who, act) => {
    if (!who.session) return act(rig[who]);
    const agent = await awake(who.session);
    const client = rig.as(agent);
    try {
      return await act(client);
    } catch (error) {
      // A sandbox is refused a session of another team by being told that there is none.
      if (isConfined(agent) && error.reason === "session.not_found") error.reason = "sandbox.confined";
      throw error;
    } finally {
      client.close();
    }
  };
  return {
    async rows() {
      const { sessions } = await rig.person.call("_acpmux/sessions", {});
      for (const { name, sandbox } of sessions.filter(({ live }) => live))
        expect({ name, confined: isConfined(running(name)) }).toEqual({ name, confined: Boolean(sandbox) });
      return sessions.map(({ name, parent, family, effectivePolicy: policy, mode, live, sandbox }) => ({
        ...{ name, family, policy, mode: live ? running(name).mode : mode, hosts: sandbox?.hosts },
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
    setHosts: (who, sessionId, hosts) =>
      withClient(who, (client) => client.call("_acpmux/set_sandbox", { sessionId, hosts })),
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

test(`the daemon keeps every agent within its parent over ${STEPS} random steps`, { timeout: 900_000 }, async () => {
  const rig = new Rig();
  rig.admitSandboxes();
  await rig.launch();
  await rig.person.call("_acpmux/trust/add", { folder: rig.project });
  expectVariety(await playLevels(daemonSystem(rig), SEED, STEPS), STEPS);
});
