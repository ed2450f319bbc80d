/** `acpmux runner check`: starts a job with no session, and asks it what it has. */

import { randomUUID } from "node:crypto";
import { z } from "zod";
import { messageOf } from "../protocol/errors.js";
import type { Finding } from "../protocol/methods/runners.js";
import { inheritable } from "../system/environment.js";
import type { Environment } from "../system/home.js";
import { JobLost } from "./far-job.js";
import type { Runners } from "./runners.js";

const findings = z
  .array(z.object({ what: z.string().max(20), ok: z.boolean(), detail: z.string().max(5000) }))
  .max(200);

export async function surveyRunner(
  runners: Runners,
  name: string,
  env: Environment,
  harnesses: { name: string; argv: string[] }[],
  unwanted: AbortSignal,
): Promise<Finding[]> {
  const machine = runners.machine(name);
  const id = `survey-${randomUUID()}`;
  const outerEnv = inheritable(env);
  const sandbox = { id, teamId: id, paths: { root: "/none", project: "/none" }, write: [], hosts: [], outerEnv };
  // Its job may be in a queue, where it must not wait for someone who has left.
  const giveUp = () => void machine.close();
  unwanted.addEventListener("abort", giveUp);
  try {
    const programs = harnesses.map((harness) => machine.commandFor(harness));
    await machine.open({ marker: id, sandbox: { ...sandbox, proof: { sessionId: id, token: "" } } }, programs);
    const names = harnesses.map((harness) => harness.name);
    const found = findings.parse(await machine.survey());
    return [
      { what: "job", ok: true, detail: "It started." },
      ...found.map((each) => (each.what === "harness" ? { ...each, what: `harness ${names.shift()}` } : each)),
    ];
  } catch (error) {
    return [
      { what: "job", ok: false, detail: error instanceof JobLost ? `On ${name}, ${error.why}.` : messageOf(error) },
    ];
  } finally {
    unwanted.removeEventListener("abort", giveUp);
    await machine.close();
    await machine.sandboxes.remove(id);
  }
}
