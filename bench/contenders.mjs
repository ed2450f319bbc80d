/** The three ways to talk to the same agent. Each lives in a scratch folder, with an environment built from nothing. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { connect as connectSocket } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { connect } from "../dist/index.js";
import { installAcpx } from "../scripts/acpx.mjs";
import { processesWithHome, proportionalMemory, runNode, sum } from "./measure.mjs";

const BIN = process.env.BENCH_BIN ?? resolve(import.meta.dirname, "../dist/acpmux.js");
const SHELL = resolve(import.meta.dirname, "../test/support/shell-agent.mjs");
export const INSTANT = resolve(import.meta.dirname, "agents/instant.mjs");
const LIGHT = resolve(import.meta.dirname, "agents/light.bash");
const PERSON_KEY = "the-key-of-a-benchmark";

const open = new Set();

export async function closeAll() {
  for (const contender of open) await contender.close();
  open.clear();
}

/** The one ACP client that drives both the bare pipe and acpmux's socket. */
export class AcpClient {
  /** How much of the reply has come. */
  characters = 0;
  #calls = new Map();
  #lastId = 0;

  constructor(input, output) {
    this.output = output;
    createInterface(input).on("line", (line) => {
      const { id, params, result, error } = JSON.parse(line);
      if (id === undefined) this.characters += params.update?.content?.text?.length ?? 0;
      else this.#calls.get(id)(result, error);
    });
  }

  call(method, params) {
    const id = ++this.#lastId;
    this.output.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    return new Promise((resolve, reject) =>
      this.#calls.set(id, (result, error) => {
        this.#calls.delete(id);
        return error ? reject(new Error(error.message)) : resolve(result);
      }),
    );
  }

  async open(cwd, sessionId) {
    await this.call("initialize", { protocolVersion: 1 });
    const opened = await this.call(sessionId ? "session/load" : "session/new", { cwd, sessionId, mcpServers: [] });
    this.sessionId = sessionId ?? opened.sessionId;
    return this;
  }

  /** Resolves with the length of the reply. */
  async prompt(text) {
    this.characters = 0;
    await this.call("session/prompt", { sessionId: this.sessionId, prompt: [{ type: "text", text }] });
    return this.characters;
  }
}

export function barePipe() {
  const agent = spawn(process.execPath, [INSTANT], { env: {}, stdio: ["pipe", "pipe", "inherit"] });
  open.add({ close: () => agent.kill() });
  return new AcpClient(agent.stdout, agent.stdin).open("/");
}

class Scratch {
  root = realpathSync(mkdtempSync(join(tmpdir(), "amx-bench-")));
  env = { HOME: this.root, TMPDIR: this.root, PATH: `${dirname(process.execPath)}:/usr/bin:/bin` };

  constructor() {
    open.add(this);
  }

  node(args) {
    return runNode(args, { cwd: this.root, env: this.env });
  }

  /** In MiB, of all its processes but the agents. */
  ownMemory() {
    const own = processesWithHome(this.root).filter(({ argv }) => argv[1] !== INSTANT);
    return sum(own.map(({ pid }) => proportionalMemory(pid)));
  }

  close() {
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}

export class Acpx extends Scratch {
  #program = installAcpx();
  #sessions = [];

  cli(...args) {
    return this.node([this.#program, "--agent", `${process.execPath} ${INSTANT}`, ...args]);
  }

  /** The first prompt starts the process that then keeps the session warm. */
  async start(name) {
    await this.cli("sessions", "new", "--name", name);
    this.#sessions.push(name);
    await this.send(name, "hello");
  }

  send(name, text) {
    return this.cli("prompt", "--session", name, text);
  }

  async close() {
    for (const name of this.#sessions) await this.cli("sessions", "close", name);
    super.close();
  }
}

export class Acpmux extends Scratch {
  home = join(this.root, "home");
  #connections = [];

  constructor(bin = BIN) {
    super();
    this.bin = bin;
    this.env.ACPMUX_HOME = this.home;
    const harnesses = {
      instant: { argv: [process.execPath, INSTANT], family: "claude" },
      tooled: { argv: [process.execPath, INSTANT, "--tools"], family: "claude" },
      light: { argv: ["bash", LIGHT] },
      shell: { argv: [process.execPath, SHELL], family: "claude" },
    };
    const families = { light: { modes: { asking: ["ask"], edits: ["edit"] } } };
    mkdirSync(this.home);
    this.config = { defaultHarness: "instant", harnesses, families };
    this.configure({});
  }

  configure(more) {
    writeFileSync(join(this.home, "config.json"), JSON.stringify({ ...this.config, ...more }));
  }

  /** Resolves when the daemon says that it is ready. */
  async spawn() {
    const args = [this.bin, "daemon", "run", "--person-key-fd", "3", "--ready-fd", "4"];
    const flags = process.env.BENCH_DAEMON_FLAGS?.split(" ") ?? [];
    this.daemon = spawn(process.execPath, [...flags, ...args], {
      env: this.env,
      stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
    });
    this.daemon.stdio[3].end(`${PERSON_KEY}\n`);
    const [ready] = await once(this.daemon.stdio[4], "data");
    this.socket = JSON.parse(ready).socket;
  }

  async launch() {
    await this.spawn();
    this.person = await this.connect({ ACPMUX_PERSON_KEY: PERSON_KEY });
    return this;
  }

  async connect(proof = {}) {
    const client = await connect({ env: { ...this.env, ...proof }, start: false });
    this.#connections.push(() => client.close());
    return client;
  }

  /** For a new session, or for one that exists. */
  acpClient(sessionId) {
    const socket = connectSocket(this.socket);
    this.#connections.push(() => socket.destroy());
    return new AcpClient(socket, socket).open(this.root, sessionId);
  }

  call(method, params = {}) {
    return this.person.call(method, params);
  }

  start(fields) {
    return this.call("_acpmux/start", { cwd: this.root, ...fields });
  }

  /** Runs one turn, and resolves with its reply. */
  async reply(sessionId, text) {
    await this.call("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
    return (await this.call("_acpmux/last", { sessionId })).text;
  }

  cli(...args) {
    return this.node([this.bin, ...args]);
  }

  /** The daemon's and the keeper's. */
  async pids() {
    const { pid, keeperPid } = await this.call("_acpmux/status");
    return [pid, keeperPid];
  }

  async stop() {
    for (const close of this.#connections.splice(0)) close();
    if (!this.daemon) return;
    await Promise.all([once(this.daemon, "exit"), this.cli("daemon", "stop", "--end-agents")]);
    this.daemon = undefined;
  }

  async close() {
    await this.stop();
    super.close();
  }
}
