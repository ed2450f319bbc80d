/** What the person is told of the runners in config.json. */

import { assertRunnerKnown } from "../../authority/pool.js";
import type { Runner } from "../../config/runners.js";
import { surveyRunner } from "../../machine/runner-survey.js";
import { AcpmuxError } from "../../protocol/errors.js";
import type { Result } from "../../protocol/methods/index.js";
import type { Finding, RunnerRow } from "../../protocol/methods/runners.js";
import { LOCAL_RUNNER } from "../../protocol/runners.js";
import type { Environment } from "../../system/home.js";
import type { Uses } from "../services.js";

const NEEDED = ["job", "node", "git", "confinement"];

export function runnerRows({ config, sessions }: Uses<"config" | "sessions">): RunnerRow[] {
  const live = sessions.all().filter(({ agent }) => agent);
  return [...config.current.runners].map(([name, runner]) => ({
    name,
    kind: runner.kind,
    target: targetOf(runner),
    live: live.filter(({ record }) => record.runner === name).length,
    max: runner.max ?? null,
  }));
}

function targetOf(runner: Runner): string {
  if (runner.kind === "ssh") return runner.ssh;
  return runner.kind === "image" ? `${runner.engine} ${runner.image}` : runner.command.join(" ");
}

export async function checkRunner(
  { catalog, config, runners: jobs }: Uses<"catalog" | "config" | "runners">,
  name: string,
  env: Environment,
  unwanted: AbortSignal,
): Promise<Result<"_acpmux/runner/check">> {
  if (name === LOCAL_RUNNER)
    throw new AcpmuxError("request.invalid", `"${LOCAL_RUNNER}" is this machine, which \`acpmux doctor\` checks.`);
  const { harnesses, runners } = config.current;
  assertRunnerKnown(name, [...runners.keys()]);
  // The commands are as written, since the paths that they have on this machine mean nothing there.
  const wanted = catalog.list(env).flatMap((harness) => {
    const own = harnesses.get(harness.name)?.argv;
    const argv = own ?? catalog.family(harness.family).argv;
    return argv ? [{ name: harness.name, argv: [...argv] }] : [];
  });
  const findings = await surveyRunner(jobs, name, env, wanted, unwanted);
  return { ok: canRunSessions(findings), findings };
}

/** What a check does not mention has not been shown to be there. */
export function canRunSessions(findings: Finding[]): boolean {
  const isThere = (needed: string) => {
    const found = findings.filter(({ what }) => what === needed);
    return found.length > 0 && found.every(({ ok }) => ok);
  };
  return NEEDED.every(isThere) && findings.some(({ what, ok }) => ok && what.startsWith("harness "));
}
