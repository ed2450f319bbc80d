import { delimiter, dirname, join } from "node:path";
import { getsTools } from "../../authority/life-cycle.js";
import type { Catalog, Harness } from "../../config/catalog.js";
import type { Opening } from "../../harness/acp-agent.js";
import { layOver } from "../../harness/settings-variable.js";
import { AcpmuxError } from "../../protocol/errors.js";
import { INNER_HOME, INNER_SOCKET } from "../../sandbox/plan.js";
import { AGENT_MARKER, inheritable } from "../../system/environment.js";
import { ensureFile } from "../../system/files.js";
import { ownProgram, SMALL_NODE, shellQuote } from "../../system/programs.js";
import type { Invocation } from "../../system/run.js";
import { existingFolder } from "../../workspace/folders.js";
import type { Services } from "../services.js";
import type { Session } from "../session/session.js";
import { systemPromptFor } from "./briefing.js";
import { modeFileOf } from "./mode-files.js";
import type { Sandboxes } from "./sandboxes.js";
import { launchFolderOf } from "./sandboxes.js";

export interface LaunchPlan extends Invocation {
  opening: Opening;
}

const SERVER_NAME = "acpmux";

/** The command, environment and MCP servers for one agent of a session. */
export function planLaunch(
  { catalog, home }: Services,
  sandboxes: Sandboxes,
  session: Session,
  agent: { id: string; token: string },
): LaunchPlan {
  const harness = harnessOf(session, catalog);
  const { model } = session.record;
  const { sandbox } = session.level;
  const cwd = existingFolder(session.record.cwd);
  const files = launchFolderOf(home, session);
  // A sandbox needs no token: every connection on its socket is that session.
  const way = sandbox
    ? { ACPMUX_HOME: INNER_HOME, ACPMUX_SOCKET: INNER_SOCKET }
    : { ACPMUX_HOME: home.dir, ACPMUX_SOCKET: home.socket, ACPMUX_SESSION_TOKEN: agent.token };
  const identity = {
    ...way,
    ACPMUX_SESSION_ID: session.id,
    ACPMUX_SESSION_NAME: session.name,
    [AGENT_MARKER]: agent.id,
  } as Record<string, string>;
  const cli = `#!/bin/sh\nexec ${shellQuote(process.execPath)} ${shellQuote(ownProgram("acpmux"))} "$@"\n`;
  const bin = dirname(ensureFile(join(sandbox ? files : home.dir, "bin", "acpmux"), cli, 0o700));
  const outer = { ...inheritable(session.environment, catalog.ofAllFamilies("shellMarkers")), ...harness.env };
  const given = sandbox ? sandboxes.environmentFor(session, outer, harness) : outer;
  // Node comes last, for a harness whose `#!/usr/bin/env node` would find none.
  const path = [bin, given.PATH ?? "/usr/bin:/bin", dirname(process.execPath)].join(delimiter);
  const env = { ...given, PWD: cwd, PATH: path };
  const server = {
    name: SERVER_NAME,
    command: process.execPath,
    args: [...SMALL_NODE, ownProgram("shim")],
    env: identity,
  };
  const { mcpServers = [], meta } = session.live.launchFields;
  const launch = harness.family.launch?.({
    asksForReads: session.mustAskForReads,
    modeFile: modeFileOf(home, session),
    meta: meta ?? {},
    getsTools: getsTools(session),
    mode: session.level.mode,
    model,
    env,
    server,
    writeFile: (name, content) => ensureFile(join(files, name), content),
  });
  const ours = launch?.mcpServers ?? [
    { ...server, env: Object.entries(identity).map(([name, value]) => ({ name, value })) },
  ];
  const command = {
    argv: [...harness.argv, ...(launch?.args ?? [])],
    env: { ...env, ...launch?.env, ...identity },
    cwd,
  };
  const text = harness.family.takesSystemPrompt && systemPromptFor(session);
  return {
    ...(sandbox ? sandboxes.enclose(session, { ...command, token: agent.token, marker: agent.id, harness }) : command),
    opening: {
      cwd,
      systemPrompt: text ? { mode: "append", content: [{ type: "text", text }] } : undefined,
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
