import { spawn } from "node:child_process";
import type { Channel, Dial } from "../client/client.js";
import { AcpmuxError } from "../protocol/errors.js";
import { LIMITS } from "../protocol/limits.js";
import { LINK_GREETING, LINK_VERSION, VERSION } from "../protocol/version.js";
import { clock } from "../system/clock.js";
import { inheritable } from "../system/environment.js";
import type { Environment } from "../system/home.js";
import { LineBuffer, splitLines } from "../system/lines.js";
import { shellQuote } from "../system/programs.js";
import { outsideSandboxes } from "../system/writable-places.js";

export interface Route {
  target: string;
  /** How the host's shell runs acpmux. */
  program: string;
  sshConfig?: string;
}

/** What the user's ssh config may not change: nobody is there to be asked, and the link carries nothing else. */
const SSH_OPTIONS = [
  "BatchMode=yes",
  "RequestTTY=no",
  "RemoteCommand=none",
  "ClearAllForwardings=yes",
  "ForwardAgent=no",
  "ForwardX11=no",
  // A master would outlive the link, and hold its pipes open.
  "ControlMaster=no",
  "ConnectTimeout=10",
  "ServerAliveInterval=10",
  "ServerAliveCountMax=3",
].flatMap((option) => ["-o", option]);

const GREETING_MS = 30_000;
const STDERR_CHARS = 4096;

/** Runs the bridge on the host. Whatever its login prints before the bridge's greeting is passed over. */
export function dialOverSsh(
  route: Route,
  env: Environment,
  listener: Parameters<Dial>[0],
  signal?: AbortSignal,
): Promise<Channel> {
  const config = route.sshConfig ? ["-F", route.sshConfig] : [];
  const args = [...config, ...SSH_OPTIONS, "--", route.target, `${route.program} host bridge`];
  const ssh = spawn("ssh", args, { env: outsideSandboxes(inheritable(env)), cwd: "/", signal });
  let greeted = false;
  let stderr = "";
  return new Promise((resolve, reject) => {
    const fail = (message: string) => {
      reject(new AcpmuxError("host.failed", message));
      ssh.kill();
    };
    const timer = clock.after(GREETING_MS, () => fail(silence(route)));
    const take = (line: string) => {
      if (greeted) return listener.message(line);
      if (!line.startsWith(LINK_GREETING)) return;
      const version = line.slice(LINK_GREETING.length).trim();
      if (version !== LINK_VERSION) return fail(otherVersion(route, version.slice(0, 40)));
      greeted = true;
      timer.cancel();
      resolve({ send: (text) => ssh.stdin.write(`${text}\n`), close: () => ssh.kill() });
    };
    const lines = new LineBuffer(
      2 * LIMITS.agentLineBytes,
      (bytes) => splitLines(bytes).forEach(take),
      () => ssh.kill(),
    );
    ssh.stdout.on("data", (chunk: Buffer) => lines.push(chunk));
    ssh.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-STDERR_CHARS);
    });
    // A failed write is reported when ssh exits.
    ssh.stdin.on("error", () => {});
    ssh.on("error", (error) =>
      fail(`ssh cannot be run (${error.message}). Install OpenSSH's client, and put it on your PATH.`),
    );
    ssh.on("close", (code) => {
      timer.cancel();
      if (greeted) listener.closed();
      else fail(explain(route, code, stderr));
    });
  });
}

function sshCommand({ target, sshConfig }: Route): string {
  return `ssh ${sshConfig ? `-F ${shellQuote(sshConfig)} ` : ""}${shellQuote(target)}`;
}

function silence(route: Route): string {
  return `${route.target} did not start acpmux in ${GREETING_MS / 1000} s. Check that \`${sshCommand(route)} ${route.program} --version\` asks for nothing.`;
}

function otherVersion({ target }: Route, version: string): string {
  return `${target} runs acpmux ${version} and this machine ${VERSION}. Install one version on both, then run \`acpmux daemon stop\` where it changed.`;
}

/** ssh exits with 255 for its own failures, and otherwise as the host's command did. */
function explain(route: Route, code: number | null, stderr: string): string {
  const { target, program } = route;
  const said = stderr.trim().split(/\r?\n/).at(-1)?.slice(0, 300).replace(/\.$/, "") || "it said nothing";
  if (stderr.includes("REMOTE HOST IDENTIFICATION HAS CHANGED")) {
    return `${target}'s host key has changed. Find out why; \`${sshCommand(route)}\` shows which entry of known_hosts differs.`;
  }
  if (stderr.includes("Host key verification failed")) {
    return `${target}'s host key is not known. Run \`${sshCommand(route)}\` once, check the fingerprint and accept it.`;
  }
  if (code === 255 && stderr.includes("Permission denied")) {
    return `${target} refused the login (${said}). A link cannot ask for a password: give ssh a key, with \`ssh-add\` or in its config.`;
  }
  if (code === 255 || code === null)
    return `ssh cannot reach ${target} (${said}). Check that \`${sshCommand(route)}\` works.`;
  if (code === 126 || code === 127) {
    return `${target}'s shell cannot run ${program} (${said}). Install acpmux and Node there, or give its path with --program.`;
  }
  if (code === 2) return otherVersion(route, "of another version,");
  return `acpmux did not start on ${target} (${said}). Run \`acpmux doctor\` there.`;
}
