import { delimiter, dirname, join } from "node:path";
import { getsTools } from "../../authority/life-cycle.js";
import type { Catalog, Harness } from "../../config/catalog.js";
import type { Opening } from "../../harness/acp-agent.js";
import { layOver } from "../../harness/settings-variable.js";
import { AcpmuxError } from "../../protocol/errors.js";
import { AGENT_MARKER, inheritable } from "../../system/environment.js";
import { ensureFile } from "../../system/files.js";
import { ownProgram, shellQuote } from "../../system/programs.js";
import type { Core } from "../parts.js";
import type { Session } from "../session/session.js";
import { modeFileOf } from "./mode-files.js";

export interface LaunchPlan {
  argv: string[];
  env: Record<string, string>;
  opening: Opening;
}

const SERVER_NAME = "acpmux";
/** There is one shim for each agent, and it only copies bytes: no compiler, no worker threads, a small heap. */
const SHIM_FLAGS = ["--jitless", "--max-semi-space-size=1", "--v8-pool-size=1"];
// Node 20 and 22 warn of `--jitless` without this flag, and Node 24 does not know it.
if (Number.parseInt(process.versions.node, 10) <= 22) SHIM_FLAGS.push("--no-expose-wasm");

/** The command, environment and MCP servers for one agent of a session. */
export function planLaunch(
  { catalog, home }: Core,
  session: Session,
  agent: { id: string; token: string },
): LaunchPlan {
  const harness = harnessOf(session, catalog);
  const { cwd, model } = session.record;
  const identity = {
    ACPMUX_HOME: home.dir,
    ACPMUX_SOCKET: home.socket,
    ACPMUX_SESSION_ID: session.id,
    ACPMUX_SESSION_NAME: session.name,
    ACPMUX_SESSION_TOKEN: agent.token,
    [AGENT_MARKER]: agent.id,
  };
  const cli = `#!/bin/sh\nexec ${shellQuote(process.execPath)} ${shellQuote(ownProgram("acpmux"))} "$@"\n`;
  const bin = dirname(ensureFile(join(home.dir, "bin", "acpmux"), cli, 0o700));
  const given = { ...inheritable(session.environment, catalog.ofAllFamilies("shellMarkers")), ...harness.env };
  // Node comes last, for a harness whose `#!/usr/bin/env node` would find none.
  const path = [bin, given.PATH ?? "/usr/bin:/bin", dirname(process.execPath)].join(delimiter);
  const env = { ...given, PWD: cwd, PATH: path };
  const server = {
    name: SERVER_NAME,
    command: process.execPath,
    args: [...SHIM_FLAGS, ownProgram("shim")],
    env: identity,
  };
  const { mcpServers = [], meta } = session.launchFields;
  const launch = harness.family.launch?.({
    asksForReads: session.mustAskForReads,
    modeFile: modeFileOf(home, session),
    meta: meta ?? {},
    getsTools: getsTools(session),
    mode: session.level.mode,
    model,
    env,
    server,
    writeFile: (name, content) => ensureFile(join(home.dir, "launch", name), content),
  });
  const ours = launch?.mcpServers ?? [
    { ...server, env: Object.entries(identity).map(([name, value]) => ({ name, value })) },
  ];
  return {
    argv: [...harness.argv, ...(launch?.args ?? [])],
    env: { ...env, ...launch?.env, ...identity },
    opening: {
      cwd,
      mcpServers: [...mcpServers.filter(({ name }) => name !== SERVER_NAME), ...(getsTools(session) ? ours : [])],
      _meta: launch?.meta ? layOver(meta, launch.meta) : meta,
    },
  };
}

function harnessOf({ record, environment }: Session, catalog: Catalog): Harness {
  const harness = catalog.resolve(record.harness, environment);
  if (harness.family.name === record.family) return harness;
  throw new AcpmuxError(
    "config.invalid",
    `${record.name} was started in the ${record.family} family, but config.json now puts ${record.harness} in ` +
      `${harness.family.name}. Restore that, or start a new session.`,
  );
}
