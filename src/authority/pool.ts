/** A session's pool: the runners that its agent may be on, in the order in which they are tried. */

import { AcpmuxError, someOf } from "../protocol/errors.js";
import { LOCAL_RUNNER } from "../protocol/runners.js";
import { didYouMean } from "../protocol/validate.js";
import type { Settings } from "./standing.js";

type Pool = readonly string[];

export interface PoolHolder {
  name: string;
  isSandboxed: boolean;
  on?: Pool;
}

export interface SandboxedStart {
  named?: Pool;
  /** The sessions that the new one comes from: its starter, the source of a fork, and its caller. */
  bounds: PoolHolder[];
  /** In the order of config.json. */
  runners: { name: string; isContainer: boolean }[];
  /** Why this machine has no sandbox of its own, if it has none. */
  noSandboxHere?: string;
  /** A clone of its own, a folder that it works in directly, or the session whose checkout it shares. */
  workplace: "clone" | "folder" | PoolHolder;
  /** The paths that it is granted. */
  write: readonly string[];
}

/** The pool of a sandboxed start. Undefined if that is only this machine. */
export function poolAtStart(start: SandboxedStart, settings: Pick<Settings, "sessions.meter">): string[] | undefined {
  const { workplace, write } = start;
  const pool = usableOf(chosenPool(start), start);
  if (typeof workplace === "object" && !isSamePool(pool, workplace.on))
    throw new AcpmuxError(
      "request.invalid",
      `A session that shares ${workplace.name}'s checkout runs where that does (${poolText(workplace.on)}). Give it a worktree, or leave \`on\` out.`,
    );
  if (isSamePool(pool, undefined)) return undefined;
  if (workplace === "folder")
    throw new AcpmuxError(
      "request.invalid",
      `A session on ${poolText(pool)} works in a clone, since a runner cannot reach this machine's folders. Start it in a git repository, without --no-worktree.`,
    );
  assertNoPathsOn(pool, write);
  if (settings["sessions.meter"] === "off")
    throw new AcpmuxError(
      "request.invalid",
      `A session on ${poolText(pool)} reaches its model through the meter, so that no key leaves this machine, but sessions.meter is off. The person can run \`acpmux settings set sessions.meter auto\`.`,
    );
  return pool;
}

function chosenPool({ named, bounds, runners, noSandboxHere }: SandboxedStart): Pool {
  // Without bubblewrap, the first container is this machine's sandbox.
  const here = (noSandboxHere && runners.find(({ isContainer }) => isContainer)?.name) || LOCAL_RUNNER;
  const poolOf = ({ on, isSandboxed }: PoolHolder) => on ?? [isSandboxed ? LOCAL_RUNNER : here];
  const [first] = bounds;
  if (!first) {
    for (const name of named ?? []) assertRunnerKnown(name, [LOCAL_RUNNER, ...runners.map((each) => each.name)]);
    return named ?? [here];
  }
  const allowed = poolOf(first).filter((name) => bounds.every((bound) => poolOf(bound).includes(name)));
  const beyond = (named ?? (allowed.length > 0 ? [] : poolOf(first))).find((name) => !allowed.includes(name));
  if (beyond === undefined) return named ?? allowed;
  // Only the pool is named, so that a sandbox does not learn which other runners there are.
  const holder = bounds.find((bound) => !poolOf(bound).includes(beyond)) ?? first;
  const hint = didYouMean(beyond, allowed) || " Only a session with no parent can be started on other runners.";
  throw new AcpmuxError(
    "sandbox.confined",
    `A session that comes from ${holder.name} runs only on ${poolText(poolOf(holder))}, and not on "${beyond}".${hint}`,
  );
}

/** Git in a sandbox's clone runs confined on this machine, so even a pool of other machines needs a sandbox here. */
function usableOf(pool: Pool, { runners, noSandboxHere }: SandboxedStart): string[] {
  const distinct = [...new Set(pool)];
  if (!noSandboxHere) return distinct;
  if (!runners.some(({ isContainer }) => isContainer))
    throw new AcpmuxError(
      "sandbox.unavailable",
      `${noSandboxHere} A container can be the sandbox instead: build the Containerfile that comes with acpmux, and name its image under "runners" in config.json, as docs/runners.md shows.`,
    );
  const usable = distinct.filter((name) => name !== LOCAL_RUNNER);
  if (usable.length === 0) throw new AcpmuxError("sandbox.unavailable", noSandboxHere);
  return usable;
}

export function assertRunnerKnown(name: string, known: Pool): void {
  if (known.includes(name)) return;
  const hint = didYouMean(name, known) || ' `acpmux runner ls` lists them, and more go under "runners" in config.json.';
  throw new AcpmuxError("runner.not_found", `There is no runner called "${name}".${hint}`);
}

/** `on` is the session's pool, which is absent if that is only this machine. */
export function assertNoPathsOn(on: Pool | undefined, write: readonly string[]): void {
  if (!on || write.length === 0) return;
  throw new AcpmuxError(
    "request.invalid",
    `A session on ${poolText(on)} cannot write ${someOf([...write])}, since a runner cannot reach this machine's folders. Leave --allow-write out.`,
  );
}

/** Whether both have the same runners, in whatever order. */
export function isSamePool(one: Pool = [LOCAL_RUNNER], other: Pool = [LOCAL_RUNNER]): boolean {
  return one.every((name) => other.includes(name)) && other.every((name) => one.includes(name));
}

export function poolText(pool: Pool = [LOCAL_RUNNER]): string {
  return pool.join(", ");
}
