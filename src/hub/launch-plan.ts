import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import type { McpServer } from "@agentclientprotocol/sdk";
import type { JsonObject } from "../protocol/json.js";
import { AGENT_MARKER, inheritable } from "../system/environment.js";
import type { Home } from "../system/home.js";
import { ownProgram, shellQuote } from "../system/programs.js";
import type { Harness } from "./catalog.js";
import type { Session } from "./session.js";

export interface LaunchPlan {
  argv: string[];
  env: Record<string, string>;
  /** The params that every way of opening a conversation takes. */
  open: { cwd: string; mcpServers: McpServer[]; _meta?: JsonObject };
}

const SERVER_NAME = "acpmux";
/** There is one shim for each agent, and it only copies bytes: no compiler, no worker threads, a small heap. */
const SHIM_FLAGS = ["--jitless", "--max-semi-space-size=1", "--v8-pool-size=1"];
// Node 20 and 22 warn of `--jitless` without this flag, and Node 24 does not know it.
if (Number.parseInt(process.versions.node, 10) <= 22) SHIM_FLAGS.push("--no-expose-wasm");

/** The command, environment and MCP servers for one agent of a session. */
export function planLaunch(session: Session, harness: Harness, home: Home, agentId: string, token: string): LaunchPlan {
  const { cwd, model } = session.record;
  const identity = {
    ACPMUX_HOME: home.dir,
    ACPMUX_SOCKET: home.socket,
    ACPMUX_SESSION_ID: session.id,
    ACPMUX_SESSION_NAME: session.name,
    ACPMUX_SESSION_TOKEN: token,
    [AGENT_MARKER]: agentId,
  };
  const cli = `#!/bin/sh\nexec ${shellQuote(process.execPath)} ${shellQuote(ownProgram("acpmux"))} "$@"\n`;
  const bin = dirname(ensureFile(join(home.dir, "bin", "acpmux"), cli, 0o700));
  const given = { ...inheritable(session.environment), ...harness.env };
  // Node comes last, for a harness whose `#!/usr/bin/env node` would find none.
  const path = [bin, given.PATH ?? "/usr/bin:/bin", dirname(process.execPath)].join(delimiter);
  const env = { ...given, PWD: cwd, PATH: path };
  const server = {
    name: SERVER_NAME,
    command: process.execPath,
    args: [...SHIM_FLAGS, ownProgram("shim")],
    env: identity,
  };
  const launch = harness.family.launch?.({
    mode: session.level.mode,
    model,
    env,
    server,
    writeFile: (name, content) => ensureFile(join(home.dir, "launch", name), content, 0o600),
  });
  const ours = launch?.mcpServers ?? [
    { ...server, env: Object.entries(identity).map(([name, value]) => ({ name, value })) },
  ];
  const { mcpServers = [], meta } = session.launchFields;
  return {
    argv: [...harness.argv, ...(launch?.args ?? [])],
    env: { ...env, ...launch?.env, ...identity },
    open: {
      cwd,
      mcpServers: [...mcpServers.filter(({ name }) => name !== SERVER_NAME), ...(session.remoteOrigin ? [] : ours)],
      _meta: meta || launch?.meta ? { ...meta, ...launch?.meta } : undefined,
    },
  };
}

/** Replaces the file in one step, and only if it differs, since a running agent may be reading it. */
function ensureFile(path: string, content: string, mode: number): string {
  try {
    if (readFileSync(path, "utf8") === content) return path;
  } catch {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  }
  writeFileSync(`${path}.new`, content, { mode });
  renameSync(`${path}.new`, path);
  return path;
}
