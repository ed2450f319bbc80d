import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";

export const JOB_PATH = `${dirname(process.execPath)}:/usr/bin:/bin`;
export const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;
export const lines = (output) => output.split("\n").filter(Boolean);

/** The ids of the processes whose `/proc/PID/<file>` passes the check. */
export function processesWhere(file, check) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return /^\d+$/.test(pid) && check(readFileSync(`/proc/${pid}/${file}`, "latin1"));
    } catch {
      return false;
    }
  });
}

export function signal(pid, name) {
  try {
    process.kill(Number(pid), name);
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

/** The folder of one engine, and the user who owns it. */
export class Scratch {
  #release;

  constructor(name, uid = process.getuid()) {
    this.root = realpathSync(mkdtempSync(join(tmpdir(), `amx-${name}-`)));
    this.uid = uid;
    this.user = uid === process.getuid() ? {} : { uid, gid: uid };
    this.home = this.folder("home");
  }

  path(name) {
    return join(this.root, name);
  }

  folder(name) {
    mkdirSync(this.path(name), { recursive: true });
    return this.path(name);
  }

  write(name, content, mode = 0o644) {
    writeFileSync(this.path(name), content, { mode });
    return this.path(name);
  }

  script(name, body) {
    return this.write(name, `#!/bin/sh\n${body}\n`, 0o755);
  }

  handOver(path = this.root) {
    if (this.user.uid) execFileSync("chown", ["-R", `${this.uid}:${this.uid}`, path]);
  }

  async run(program, ...args) {
    const options = { ...this.user, cwd: this.root, env: { PATH: JOB_PATH } };
    return (await promisify(execFile)(program, args, options)).stdout;
  }

  /**
   * Runs a shell script in the namespaces that the flags of `unshare` ask for. They last until `close`, or until this
   * process dies, and then `atEnd` runs in them. Resolves to a process id for `nsenter`.
   */
  async hold(flags, script, { cwd = this.root, atEnd = "" } = {}) {
    this.handOver();
    const whole = `set -e\n${script}\necho ready\nread -r _ || true\n${atEnd}`;
    // Detached, so that a Ctrl-C reaches it only as the end of its input, and it still clears up.
    const options = { ...this.user, cwd, detached: true, env: { PATH: `${JOB_PATH}:/usr/sbin:/sbin` } };
    const holder = spawn("unshare", [...flags, "sh", "-c", whole], options);
    const errors = text(holder.stderr);
    const exited = once(holder, "exit");
    this.#release = () => {
      holder.stdin.on("error", () => {}).end();
      return exited;
    };
    const isReady = await Promise.race([once(holder.stdout, "data"), exited.then(() => false)]);
    if (!isReady) throw new Error(`the engine in ${this.root} did not start: ${await errors}`);
    return holder.pid;
  }

  /** Ends the processes whose environment holds `variable`, a NAME=VALUE that only this engine sets. */
  endMarked(variable) {
    for (const pid of processesWhere("environ", (all) => all.split("\0").includes(variable))) signal(pid, "SIGKILL");
  }

  async close() {
    await this.#release?.();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** Makes an engine with `start`, and clears up if that fails. */
export async function inScratch(name, uid, start) {
  const scratch = new Scratch(name, uid);
  try {
    return await start(scratch);
  } catch (error) {
    await scratch.close();
    throw error;
  }
}
