import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { Client } from "../../src/client/client.js";
import { proofFrom, socketDial } from "../../src/client/connect.js";
import { firstLine } from "../../src/system/programs.js";

export const BIN = resolve(import.meta.dirname, "../../dist/acpmux.js");
const NOBODY = 65534;
export const PERSON_KEY = "the-launch-key-of-a-test";

/** A real daemon in a scratch home, with an environment built from nothing. It is removed when the test ends. */
export class TestDaemon {
  root = realpathSync(mkdtempSync(join(tmpdir(), "amx-")));
  home = join(this.root, "home");
  project = this.folder("project");
  env: Record<string, string> = {
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    HOME: this.folder("user"),
    ACPMUX_HOME: this.home,
  };
  bin = BIN;
  /** For running as another user. */
  spawnOptions = {};
  /** A command that every process of acpmux is started through. */
  wrapper = [];
  /** A module for the daemon to load first, which the test can then send messages. */
  preload;
  /** Set before `launch`, for `pass`. */
  drivenClock = false;
  process;
  person: Client;
  local: Client;
  private clients: Client[] = [];
  private children = new Set();

  constructor() {
    onTestFinished(() => this.close());
  }

  folder(name) {
    mkdirSync(join(this.root, name), { recursive: true });
    return join(this.root, name);
  }

  configure(config) {
    mkdirSync(this.home, { recursive: true });
    writeFileSync(join(this.home, "config.json"), typeof config === "string" ? config : JSON.stringify(config));
  }

  /** Under root, all from here on runs as another user. The checkout may be closed to that one, so acpmux is copied. */
  dropPrivileges() {
    if (process.getuid() !== 0) return;
    const copy = (names, to) =>
      execFileSync("cp", ["-aL", ...names.map((name) => join(dirname(BIN), "..", name)), this.folder(to)]);
    copy(["dist", "skills", "package.json"], "app");
    copy(
      ["libsql", "@libsql", "@neon-rs", "detect-libc"].map((name) => `node_modules/${name}`),
      "app/node_modules",
    );
    this.bin = join(this.root, "app/dist/acpmux.js");
    this.spawnOptions = { uid: NOBODY, gid: NOBODY };
    this.handOver();
  }

  /** Gives that user the files that the test has made since. */
  handOver() {
    if (this.spawnOptions.uid)
      spawnSync("find", [this.root, "-uid", "0", "-exec", "chown", "-h", `${NOBODY}:${NOBODY}`, "{}", "+"]);
  }

  async launch(...flags) {
    const args = ["daemon", "run", "--person-key-fd", "3", "--ready-fd", "4", ...flags];
    const stdio = ["ignore", "ignore", "pipe", "pipe", "pipe"];
    const preload = this.drivenClock ? join(import.meta.dirname, "time.mjs") : this.preload;
    const child = this.spawn(
      args,
      preload ? { nodeFlags: ["--import", preload], stdio: [...stdio, "ipc"] } : { stdio },
    );
    const log = text(child.stderr);
    child.stdio[3].on("error", () => {}).end(`${PERSON_KEY}\n`);
    const ready = await firstLine(child.stdio[4]);
    if (!ready) throw new Error(`the daemon did not start: ${await log}`);
    this.process = child;
    this.person = this.connect(proofFrom(this.env, PERSON_KEY));
    this.local = this.connect(proofFrom(this.env));
    return JSON.parse(ready);
  }

  async kill(signal = "SIGKILL") {
    for (const client of this.clients.splice(0)) client.close();
    this.process.kill(signal);
    await once(this.process, "exit");
  }

  /** Replaces the running daemon with one of this checkout. The keeper and its agents stay. */
  async upgrade(signal = "SIGTERM") {
    await this.kill(signal);
    this.bin = BIN;
    await this.launch();
  }

  /** Moves the daemon's clock on. */
  async pass(seconds, { asleep = false } = {}) {
    this.process.send({ ms: seconds * 1000, asleep });
    await once(this.process, "message");
  }

  connect(proof = {}, env = this.env) {
    const client = new Client(socketDial(env, false), proof);
    this.clients.push(client);
    return client;
  }

  spawn(args, { env = {}, nodeFlags = [], ...options } = {}) {
    const all = { cwd: this.project, env: { ...this.env, ...env }, ...this.spawnOptions, ...options };
    const [program, ...words] = [...this.wrapper, process.execPath, ...nodeFlags, this.bin, ...args];
    const child = spawn(program, words, all);
    this.children.add(child);
    child.on("exit", () => this.children.delete(child));
    return child;
  }

  /** Runs the CLI without a terminal. */
  async cli(args, { input = "", person = false, env = {}, ...options } = {}) {
    const child = this.spawn(args, { env: person ? { ...env, ACPMUX_PERSON_KEY: PERSON_KEY } : env, ...options });
    child.stdin.on("error", () => {}).end(input);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    return { code, stdout, stderr };
  }

  set(key, value) {
    return this.person.call("_acpmux/settings/set", { key, value });
  }

  row(sessionId) {
    return this.person.call("_acpmux/info", { sessionId });
  }

  status() {
    return this.local.call("_acpmux/status", {});
  }

  async names() {
    return (await this.person.call("_acpmux/sessions", {})).sessions.map(({ name }) => name);
  }

  async pending(sessionId?) {
    return (await this.person.call("_acpmux/pending", { sessionId })).prompts;
  }

  async events(sessionId, kind?) {
    const all = [];
    for (let hasMore = true; hasMore; ) {
      const page = await this.person.call("_acpmux/events", { sessionId, afterSeq: all.at(-1)?.seq ?? 0 });
      all.push(...page.events);
      hasMore = page.hasMore;
    }
    return all.filter((event) => !kind || event.kind === kind);
  }

  /** Resolves with the first truthy value that `find` returns for the rows and prompts as they change. */
  async when(find) {
    const client = this.connect();
    const found = await new Promise((resolve, reject) => {
      const watch = client.watch({}, (changes) => {
        const value = find(changes);
        if (value) resolve(value);
      });
      watch.failed.catch(reject);
    });
    client.close();
    return found;
  }

  rowWhen(name, holds) {
    return this.when(({ sessions }) => sessions.find((row) => row.name === name && holds(row)));
  }

  inState(name, state) {
    return this.rowWhen(name, (row) => row.state === state);
  }

  promptOf(name, holds = (_prompt) => true) {
    return this.when(({ prompts }) => prompts.find((prompt) => prompt.sessionName === name && holds(prompt)));
  }

  respond(client, { sessionId, permissionId }, choice = {}) {
    return client.call("_acpmux/permission_respond", { sessionId, permissionId, ...choice });
  }

  async close() {
    for (const client of this.clients.splice(0)) client.close();
    for (const child of this.children) if (child !== this.process) child.kill("SIGKILL");
    // Also ends a daemon that a command started, and agents that only a keeper holds.
    await this.cli(["daemon", "stop", "--end-agents"], { cwd: "/" });
    for (const child of this.children) child.kill("SIGKILL");
    rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Resolves with the reason and message of a call that must be refused. */
export async function refusal(call) {
  const result = await call.then(
    (value) => ({ value }),
    (error) => ({ error }),
  );
  if (!result.error) throw new Error(`expected a refusal, got ${JSON.stringify(result.value)}`);
  return { reason: result.error.reason, message: result.error.message };
}

export async function reasonOf(call) {
  return (await refusal(call)).reason;
}
