import { z } from "zod";
import { row } from "../rows.js";
import type { Method } from "./define.js";
import { key, nothing, ofSession, PROVEN, sessionId, THIS_MACHINE } from "./define.js";
import { grantFields } from "./work-fields.js";

const gateway = { sessionId, token: key };

/** The last three are for a sandbox's gateway, which runs outside it and proves itself with a token. */
export const sandboxMethods = {
  "_acpmux/set_sandbox": {
    summary:
      "Replaces the hosts or paths that a sandboxed session and its descendants are granted. Adding needs the person.",
    actors: PROVEN,
    link: "relays",
    relieves: true,
    params: z.object({ sessionId, ...grantFields }),
    result: row,
  },
  "_acpmux/sandbox/probe": {
    summary:
      "Checks that a sandbox confines on this machine. Otherwise it is refused with `sandbox.unavailable` and the fix.",
    actors: THIS_MACHINE,
    link: "stays",
    command: "acpmux doctor",
    readOnly: true,
    params: nothing,
    result: nothing,
  },
  "_acpmux/sandbox/forward": {
    summary:
      "The socket through which a port inside a session's sandbox is reached: write the port and a newline to it.",
    actors: THIS_MACHINE,
    link: "stays",
    command: "acpmux session forward",
    readOnly: true,
    params: ofSession,
    result: z.object({ socket: z.string() }),
  },
  "_acpmux/sandbox/open": {
    summary:
      "Makes a sandboxed session with no agent, which is removed when the process `pid` ends. With `refuseAll`, it runs no setup and is refused every new host at once.",
    actors: THIS_MACHINE,
    link: "stays",
    command: "acpmux sandbox",
    params: z.object({
      cwd: z.string(),
      pid: z.int().positive(),
      harness: z.string().optional(),
      worktree: z.boolean().optional(),
      sandbox: z.object(grantFields).optional(),
      refuseAll: z.boolean().optional(),
    }),
    result: row,
  },
  "_acpmux/sandbox/command": {
    summary:
      "What to run in order to run a command in such a session's sandbox: with its harness's variables, or as a check is run.",
    actors: THIS_MACHINE,
    link: "stays",
    command: "acpmux sandbox",
    params: z.object({ sessionId, argv: z.array(z.string()).min(1), asAgent: z.boolean() }),
    result: z.object({ argv: z.array(z.string()), env: z.record(z.string(), z.string()), cwd: z.string() }),
  },
  "_acpmux/sandbox/enter": {
    summary: "Makes the connection that session's for good, whatever it presents later.",
    actors: ["local"],
    link: "stays",
    readOnly: true,
    params: z.object(gateway),
    result: nothing,
  },
  "_acpmux/sandbox/reach": {
    summary:
      "Asks whether a sandbox may connect to a host, and waits a while for the person. `refused` only records why not.",
    actors: ["local"],
    link: "stays",
    params: z.object({
      ...gateway,
      host: z.string().max(300),
      port: z.number(),
      refused: z.string().max(1000).optional(),
    }),
    result: z.object({ refusal: z.string().optional() }),
  },
  "_acpmux/sandbox/exchange": {
    summary:
      "Makes the files of a session's job on a runner alike with this machine's. If not, the job is being ended.",
    actors: ["local"],
    link: "stays",
    readOnly: true,
    params: z.object({ ...gateway, isTurnOver: z.boolean() }),
    result: z.object({ isAlike: z.boolean() }),
  },
} satisfies Record<string, Method>;
