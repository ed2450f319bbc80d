import { join } from "node:path";
import { getsTools } from "../../authority/life-cycle.js";
import type { Catalog, Harness } from "../../config/catalog.js";
import type { Opening } from "../../harness/acp-agent.js";
import { mergeSettings } from "../../harness/settings-variable.js";
import { existingFolder } from "../../machine/folders.js";
import type { Invocation, Machine } from "../../machine/machine.js";
import { AcpmuxError } from "../../protocol/errors.js";
import { AGENT_MARKER, inheritable } from "../../system/environment.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import { systemPromptFor } from "./briefing.js";
import type { Metering, MeterPlan } from "./metering.js";
import { modeFileOf, settingsFileOf } from "./mode-files.js";
import type { Sandboxes } from "./sandboxes.js";

export interface LaunchPlan extends Invocation {
  opening: Opening;
  meter: MeterPlan | undefined;
}

const SERVER_NAME = "acpmux";

/** The command, environment and MCP servers for one agent of a session. */
export async function planLaunch(
  { catalog, machine: here }: Uses<"catalog" | "machine">,
  { metering, sandboxes }: { metering: Metering; sandboxes: Sandboxes },
  session: Session,
  agent: { id: string; token: string; machine: Machine },
): Promise<LaunchPlan> {
  const harness = harnessOf(session, catalog);
  const { machine } = agent;
  const { model } = session.record;
  const cwd = await existingFolder(here, session.record.cwd);
  const outer = { ...inheritable(session.environment, catalog.ofAllFamilies("shellMarkers")), ...harness.env };
  const meter = await metering.plan(session, agent.id, harness, outer);
  const sandbox = sandboxes.of(session, agent.token, harness);
  if (sandbox && meter) sandbox.meter = { socket: meter.meter.socket, token: meter.line.token, traffic: meter.traffic };
  const there = await machine.surroundings(outer, sandbox);
  const identity = {
    ...there.toDaemon,
    // A sandbox needs no token: every connection on its socket is that session.
    ...(!sandbox && { ACPMUX_SESSION_TOKEN: agent.token }),
    ACPMUX_SESSION_ID: session.id,
    ACPMUX_SESSION_NAME: session.name,
    [AGENT_MARKER]: agent.id,
  };
  const env = { ...there.env, PWD: cwd, PATH: there.agentPath };
  const server = { name: SERVER_NAME, ...there.toolServer, env: identity };
  const writes: Promise<void>[] = [];
  const writeFile = (name: string, content: string) => {
    writes.push(machine.writeFile(sandbox?.id, name, content));
    return join(there.files, name);
  };
  const { mcpServers = [], meta } = session.live.launchFields;
  const launch = harness.family.launch?.({
    asksForReads: session.mustAskForReads,
    modeFile: join(there.files, modeFileOf(session)),
    meta: meta ?? {},
    ownCommand: there.ownCommand,
    getsTools: getsTools(session),
    mode: session.level.mode,
    model,
    env,
    server,
    writeFile,
  });
  const ours = launch?.mcpServers ?? [
    { ...server, env: Object.entries(identity).map(([name, value]) => ({ name, value })) },
  ];
  const launchEnv = { ...env, ...launch?.env };
  const launchMeta = launch?.meta ? mergeSettings(meta, launch.meta) : meta;
  const redirect = meter?.traffic.redirect(meter.urls, {
    env: launchEnv,
    meta: launchMeta,
    writeSettings: (settings) => writeFile(settingsFileOf(session), JSON.stringify(settings)),
  });
  await Promise.all(writes);
  const command = {
    argv: [...harness.argv, ...(launch?.args ?? []), ...(redirect?.args ?? [])],
    env: { ...launchEnv, ...(meter && !sandbox && loopbackPastProxy(env)), ...redirect?.env, ...identity },
    cwd,
  };
  const text = harness.family.takesSystemPrompt && systemPromptFor(session);
  return {
    ...(await machine.agentCommand({ ...command, marker: agent.id, sandbox })),
    meter,
    opening: {
      cwd,
      systemPrompt: text ? { mode: "append", content: [{ type: "text", text }] } : undefined,
      mcpServers: [...mcpServers.filter(({ name }) => name !== SERVER_NAME), ...(getsTools(session) ? ours : [])],
      _meta: redirect?.meta ? mergeSettings(launchMeta, redirect.meta) : launchMeta,
    },
  };
}

/** The meter itself uses the person's proxy, which could not reach the meter. */
function loopbackPastProxy(env: Record<string, string>): Record<string, string> {
  if (!Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name))) return {};
  const exempt = [env.no_proxy || env.NO_PROXY, "127.0.0.1"].filter(Boolean).join(",");
  return exempt.startsWith("*,") ? {} : { no_proxy: exempt, NO_PROXY: exempt };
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
