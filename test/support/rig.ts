import { EventEmitter, once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect } from "vitest";
import { LineBuffer, splitLines } from "../../src/system/lines.js";
import { TestDaemon } from "./daemon.js";
import { Puppet } from "./puppet.js";

/** The first mode is the one that the agent starts in. */
export function puppetHarness(family, modes) {
  return {
    argv: [process.execPath, join(import.meta.dirname, "puppet-process.mjs")],
    family,
    env: { PUPPET_MODES: modes },
  };
}

export const ACME_MODES = {
  asking: ["normal", "strict"],
  edits: ["edit"],
  auto: ["smart"],
  full: ["yolo"],
  toggles: ["plan"],
};

const BASE_CONFIG = {
  defaultHarness: "claude",
  harnesses: {
    claude: puppetHarness("claude", "auto,default,acceptEdits,plan,bypassPermissions"),
    acme: puppetHarness("acme", "yolo,normal,strict,edit,smart,plan,odd"),
    wild: puppetHarness("wild", "build"),
    plain: puppetHarness("plain", ""),
  },
  families: {
    acme: { modes: ACME_MODES },
    wild: { modes: { full: ["build"] } },
  },
};

/** A daemon whose harnesses are puppets. */
export class Rig extends TestDaemon {
  puppets: Puppet[] = [];
  /** Called for each new agent before it gets any message, to change how it behaves. */
  onPuppet = (_puppet: Puppet) => {};
  private sandboxConfig;
  private arrivals = new EventEmitter().setMaxListeners(0);
  private server = createServer((socket) => {
    let puppet: Puppet;
    const take = (line) => {
      if (puppet) return void puppet.receive(JSON.parse(line));
      puppet = new Puppet(socket, JSON.parse(line));
      this.puppets.push(puppet);
      this.onPuppet(puppet);
      this.arrivals.emit("arrived");
    };
    const lines = new LineBuffer(
      Number.POSITIVE_INFINITY,
      (bytes) => splitLines(bytes).forEach(take),
      () => {},
    );
    socket.on("data", (chunk) => lines.push(chunk));
  });

  constructor(config = {}) {
    super();
    this.env.PUPPET_SOCKET = join(this.root, "puppets.sock");
    this.server.listen(this.env.PUPPET_SOCKET);
    this.reconfigure(config);
  }

  reconfigure(config) {
    const harnesses = { ...BASE_CONFIG.harnesses, ...config.harnesses };
    this.configure({ ...BASE_CONFIG, sandbox: this.sandboxConfig, ...config, harnesses });
  }

  /** Lets puppets run in sandboxes, which otherwise have no way to the test. */
  admitSandboxes() {
    this.sandboxConfig = { read: [this.env.PUPPET_SOCKET], env: ["PUPPET_SOCKET"] };
    this.reconfigure({});
  }

  /** The session's running agent, waiting for one if need be. */
  async agent(name): Promise<Puppet> {
    for (;;) {
      const found = this.puppets.findLast((puppet) => puppet.name === name && puppet.alive);
      if (found) return found;
      await once(this.arrivals, "arrived");
    }
  }

  /** A client that proves to be that agent's session. */
  as({ env, relay }: Puppet) {
    if (relay) return this.connect({}, { ...this.env, ACPMUX_SOCKET: relay });
    return this.connect({ callerSession: { sessionId: env.ACPMUX_SESSION_ID, token: env.ACPMUX_SESSION_TOKEN } });
  }

  /** Starts a session as the person, or as `client`. */
  async start(name, fields = {}, client = this.person) {
    await client.call("_acpmux/start", { name, cwd: this.project, ...fields });
    return this.agent(name);
  }

  /** Has `parent` start a child with its tool, and waits until the child has its prompt. */
  async child(parent: Puppet, name, fields = {}) {
    await this.as(parent).call("_acpmux/subsession/start", { name, prompt: "hold", wake: false, ...fields });
    return (await this.agent(name)).prompted();
  }

  /** Runs one whole turn. */
  prompt(sessionId, text, client = this.person) {
    return client.call("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
  }

  override async close() {
    await super.close();
    this.server.close();
    await Promise.all(this.puppets.map((puppet) => puppet.exit()));
  }
}

export async function startRig(config = {}, { drivenClock = false } = {}) {
  const rig = new Rig(config);
  rig.drivenClock = drivenClock;
  await rig.launch();
  return rig;
}

/** What the daemon does by itself with a request: "allowed", "denied", or "asks". */
export async function fateOf(rig: Rig, agent: Puppet, ask) {
  ask();
  await agent.sync();
  const { permissionId } = (await rig.events(agent.name, "permission_request")).at(-1);
  const decisions = await rig.events(agent.name, "permission_decision");
  return decisions.find((decision) => decision.permissionId === permissionId)?.outcome ?? "asks";
}

/** `expected` has the fate of each command, or of each path to edit. */
export async function expectFates(rig: Rig, agent: Puppet, ask: "command" | "edit", expected) {
  const found = {};
  for (const input of Object.keys(expected)) found[input] = await fateOf(rig, agent, () => agent[ask](input));
  expect(found).toEqual(expected);
}
