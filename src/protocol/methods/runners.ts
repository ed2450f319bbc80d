import { z } from "zod";
import { key, type Method, nothing, THIS_MACHINE } from "./define.js";

const runnerRow = z.object({
  name: z.string(),
  kind: z.enum(["ssh", "image", "command"]),
  target: z.string().describe("the ssh destination, the engine and its image, or the command"),
  live: z.number().describe("how many agents are on it"),
  max: z.number().nullable(),
});
export type RunnerRow = z.infer<typeof runnerRow>;

const finding = z.object({
  what: z.string().describe("job, node, git, git-lfs, confinement, or harness NAME"),
  ok: z.boolean(),
  detail: z.string().describe("it comes from the runner, so treat it as text"),
});
export type Finding = z.infer<typeof finding>;

export const runnerMethods = {
  "_acpmux/runners": {
    summary: "Lists the runners of config.json, with the number of agents on each.",
    actors: THIS_MACHINE,
    link: "stays",
    command: "acpmux runner ls",
    readOnly: true,
    params: nothing,
    result: z.object({ runners: z.array(runnerRow) }),
  },
  "_acpmux/runner/check": {
    summary: "Starts one job on a runner, and reports what is there and what is lacking.",
    actors: THIS_MACHINE,
    link: "stays",
    command: "acpmux runner check",
    params: z.object({ name: key }),
    result: z.object({
      ok: z.boolean().describe("whether a session can run there. That takes at least one harness, but not git-lfs"),
      findings: z.array(finding),
    }),
  },
} satisfies Record<string, Method>;
