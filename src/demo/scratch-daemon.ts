import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import type { Client } from "../client/client.js";
import { connect, randomKey } from "../client/connect.js";
import { AcpmuxError } from "../protocol/errors.js";
import { firstLine, ownProgram } from "../system/programs.js";

export interface ScratchDaemon {
  /** Connected as the person. */
  client: Client;
  home: string;
  project: string;
  env: Record<string, string>;
  close(): Promise<void>;
}

/** A real daemon in a throwaway home, whose one harness is the scripted agent. */
export async function openScratchDaemon(): Promise<ScratchDaemon> {
  const root = mkdtempSync(join(tmpdir(), "acpmux-demo-"));
  const [home, project] = [join(root, "home"), join(root, "notes")];
  for (const folder of [home, project]) mkdirSync(folder);
  // The demo's agent sends Claude's frames, so it is of Claude's family.
  const scripted = {
    argv: [process.execPath, ownProgram("demo-agent")],
    family: "claude",
    env: { DEMO_SECRET: join(root, "key") },
  };
  writeFileSync(scripted.env.DEMO_SECRET, "");
  writeFileSync(join(home, "config.json"), JSON.stringify({ defaultHarness: "scripted", harnesses: { scripted } }));
  const env = { HOME: root, ACPMUX_HOME: home, PATH: process.env.PATH ?? "/usr/bin:/bin" };
  const args = [ownProgram("acpmux"), "daemon", "run", "--person-key-fd", "3", "--ready-fd", "4"];
  // Detached, so that Ctrl-C reaches only the demo, which then ends everything in order.
  const daemon = spawn(process.execPath, args, {
    env,
    detached: true,
    stdio: ["ignore", "ignore", "pipe", "pipe", "pipe"],
  });
  const exited = once(daemon, "exit");
  const personKey = randomKey();
  (daemon.stdio[3] as Writable).end(`${personKey}\n`);
  const remove = () => rmSync(root, { recursive: true, force: true });
  // For an exit that skips `close`, as on a closed pipe. The keeper ends its agents when it finds the home gone.
  process.once("exit", () => {
    daemon.kill("SIGKILL");
    remove();
  });
  if (!(await firstLine(daemon.stdio[4] as Readable))) {
    throw new AcpmuxError(
      "daemon.unavailable",
      `The demo's daemon did not start: ${await firstLine(daemon.stdio[2] as Readable)}`,
    );
  }
  const client = await connect({ env, personKey, start: false });
  return {
    client,
    home,
    project,
    env,
    async close() {
      await client.call("_acpmux/shutdown", { endAgents: true }).catch(() => daemon.kill());
      client.close();
      await exited;
    },
  };
}
