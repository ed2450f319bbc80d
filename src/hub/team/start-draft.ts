/** A request to start a session, and what it comes to once what it left out is filled in. */

import { homedir } from "node:os";
import { relative, resolve } from "node:path";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { assertMayNameParent } from "../../authority/actors.js";
import { leadsIntoSettings } from "../../authority/paths.js";
import { assertWithinSandbox } from "../../authority/sandbox.js";
import { assertMayConfigureLaunch } from "../../authority/start.js";
import type { Harness } from "../../config/catalog.js";
import type { ConfigFile } from "../../config/config-file.js";
import { existingFolder } from "../../machine/folders.js";
import { AcpmuxError } from "../../protocol/errors.js";
import type { Frozen } from "../../protocol/json.js";
import type { Policy } from "../../protocol/levels.js";
import type { Work } from "../../protocol/methods/work-fields.js";
import { workOf } from "../../protocol/methods/work-fields.js";
import { didYouMean } from "../../protocol/validate.js";
import type { SandboxPaths } from "../../sandbox/sandbox-paths.js";
import type { Environment } from "../../system/home.js";
import { placeOf } from "../../workspace/repository.js";
import type { Uses } from "../services.js";
import type { LaunchFields } from "../session/live.js";
import type { Backlog, ReviewTask } from "../session/record.js";
import type { Caller, Session } from "../session/session.js";

export interface StartRequest extends Work {
  harness?: string;
  model?: string;
  preset?: string;
  name?: string;
  cwd?: string;
  policy?: Policy;
  mode?: string;
  parent?: string;
  fork?: string;
  /** The harness's own id for an earlier conversation to go on with. */
  adopts?: string;

  wake?: boolean;
  prompt?: string | ContentBlock[];
  promptId?: string;
  /** The session that wrote the prompt, where someone else starts it. */
  author?: string;
  idempotencyKey?: string;
  launchFields?: LaunchFields;

  personStarted?: boolean;
  /** Set where acpmux starts a reviewer for its parent's work. */
  reviewTask?: ReviewTask;
  /** Set for the root of a backlog, which gets no agent until it is prompted. */
  backlog?: Backlog;
  /** Set for a backlog's ticket: the id that it is to have, and its name there. Its `after` holds ids. */
  entry?: { id: string; key: string; written: string };
  /** A trial never gets a prompt, so it needs no sandbox and spends nothing. */
  isTrial?: boolean;
  /** The session gets no agent: the process with this id opens a shell in its sandbox. */
  shellOf?: number;
  /** Wait through a trust card too, as an editor's start must. */
  untilUp?: boolean;
}

export interface Draft {
  /** What the request names, laid over its preset. */
  work: Work;
  /** The environment that its agent is to have. */
  env: Environment;
  /** The sandbox of the session that it comes from, which it stays within. */
  outerSandbox: Frozen<SandboxPaths> | undefined;
  starter: Session | null;
  source: Session | undefined;
  harness: Harness;
  model: string | null;
  defaults: { policy?: Policy; mode?: string };
  folder: string;
  placeInParent: string | undefined;
  outsideParent: boolean;
  outsideCaller: boolean;
  /** The real paths of the folders that its sandbox is granted, once they have been looked at. */
  granted?: string[];
}

export async function draftStart(
  { catalog, config, machine, sessions, worktrees }: Uses<"catalog" | "config" | "machine" | "sessions" | "worktrees">,
  actor: Caller,
  request: StartRequest,
): Promise<Draft> {
  const { launchFields = {} } = request;
  const isOutside = (place: string | undefined) =>
    place === undefined || leadsIntoSettings(place, catalog.ofAllFamilies("settingsFiles"));
  assertMayConfigureLaunch(actor, launchFields);
  const caller = actor.kind === "session" ? actor.session : null;
  const [named, source] = [request.parent, request.fork].map((name) =>
    name === undefined ? undefined : sessions.get(name),
  );
  for (const session of [named, source]) if (session) assertMayNameParent(actor, session);
  const starter = named ?? caller;
  const like = (source ?? starter)?.record;
  const env = caller?.environment ?? launchFields.env ?? starter?.environment ?? process.env;
  const preset = request.preset === undefined ? undefined : presetCalled(request.preset, config);
  const harness = catalog.resolve(request.harness ?? preset?.harness ?? like?.harness ?? catalog.defaultName(env), env);
  const standard = config.current.defaults.get(harness.name) ?? config.current.defaults.get(harness.family.name);
  const outerSandbox = [source, starter, caller].find((session) => session?.record.sandboxPaths)?.record.sandboxPaths;
  const likeFolder = (source ?? starter)?.blocker("checkout") && !outerSandbox ? like?.worktree?.source : like?.cwd;
  const written = request.cwd ?? likeFolder ?? homedir();
  // Before it is looked for too, so that a sandbox does not learn which folders there are outside it.
  if (caller?.level.sandbox)
    assertWithinSandbox(resolve(caller.record.cwd, written), outerSandbox?.root, worktrees.clones);
  const folder = await existingFolder(machine, written, caller?.record.cwd);
  assertWithinSandbox(folder, outerSandbox?.root, worktrees.clones);
  // Git is never run outside a sandbox in a folder that it writes.
  const placeIn = ({ level, record }: Session) =>
    level.sandbox ? relative(record.cwd, folder) : placeOf(folder, machine.git(record.cwd, env));
  const placeInParent = starter ? await placeIn(starter) : undefined;
  const placeInCaller = caller && caller !== starter ? await placeIn(caller) : placeInParent;
  return {
    work: withSandboxForRunners({ ...workOf(preset ?? {}), ...workOf(request) }),
    env,
    outerSandbox,
    starter,
    source,
    harness,
    model:
      request.model ?? preset?.model ?? (like?.harness === harness.name ? like.model : null) ?? standard?.model ?? null,
    defaults: { policy: preset?.policy ?? standard?.policy, mode: preset?.mode ?? standard?.mode },
    folder,
    placeInParent,
    outsideParent: starter !== null && isOutside(placeInParent),
    outsideCaller: caller !== null && isOutside(placeInCaller),
  };
}

function withSandboxForRunners(work: Work): Work {
  if (!work.on) return work;
  if (work.sandbox !== false) return { ...work, sandbox: work.sandbox ?? true };
  throw new AcpmuxError(
    "request.invalid",
    "A session on a runner is always sandboxed, so `on` cannot go with `sandbox: false`. Leave one out.",
  );
}

function presetCalled(name: string, config: ConfigFile) {
  const { presets } = config.current;
  const preset = presets.get(name);
  if (preset) return preset;
  const hint = didYouMean(name, [...presets.keys()]) || ' Add it under "presets" in config.json.';
  throw new AcpmuxError("preset.not_found", `There is no preset called "${name}".${hint}`);
}
