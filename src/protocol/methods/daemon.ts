import { z } from "zod";
import { harnessRow } from "../rows.js";
import { settingRow } from "../settings.js";
import { ANYONE, environment, key, type Method, nothing, PERSON, passphrase, THIS_MACHINE } from "./define.js";

const folders = z.object({ folders: z.array(z.string()) });

export const daemonMethods = {
  "_acpmux/status": {
    summary: "The daemon's version, paths and load.",
    actors: ANYONE,
    link: "stays",
    readOnly: true,
    params: nothing,
    result: z.object({
      pid: z.number(),
      version: z.string(),
      home: z.string(),
      socket: z.string(),
      webUrl: z.string(),
      startedAt: z.number(),
      standIn: z.boolean().describe("started to replace one that died; it yields to `daemon run`"),
      keeperPid: z.number().nullable(),
      sessions: z.number(),
      agents: z.number(),
      load: z.number().describe("the system's load average over a minute"),
      cores: z.number(),
      fullAccess: z.boolean().optional().describe("for a remote caller: whether it has Full access here"),
      enrolled: z.boolean(),
      problems: z.array(z.string()),
    }),
  },
  "_acpmux/shutdown": {
    summary: "Stops the daemon. Agents go on under the keeper unless `endAgents` is set.",
    actors: THIS_MACHINE,
    link: "stays",
    command: "acpmux daemon stop",
    readOnly: true,
    params: z.object({ endAgents: z.boolean().optional() }),
    result: nothing,
  },
  "_acpmux/schema": {
    summary: "This table, with JSON Schemas.",
    actors: ANYONE,
    link: "stays",
    readOnly: true,
    params: nothing,
    result: z.object({ methods: z.record(z.string(), z.unknown()) }),
  },
  "_acpmux/mcp": {
    summary: "Turns the connection into an MCP server for the sub-session tools.",
    actors: ANYONE,
    link: "stays",
    readOnly: true,
    params: z.object({ shimId: key.describe("with a request's id, it tells a repeat from a new call") }),
    result: nothing,
  },
  "_acpmux/harnesses": {
    summary: "The harnesses that are built in or configured, and where each was found.",
    actors: ANYONE,
    link: "stays",
    readOnly: true,
    params: nothing,
    result: z.object({ harnesses: z.array(harnessRow) }),
  },
  "_acpmux/harness/login": {
    summary: "The command by which the person signs in to a harness, to run on their terminal.",
    actors: THIS_MACHINE,
    link: "stays",
    command: "acpmux harness login",
    readOnly: true,
    params: z.object({ harness: key }),
    result: z.object({ argv: z.array(z.string()), env: environment }),
  },
  "_acpmux/harness/check": {
    summary: "Starts a harness once, without a prompt, and reports what it says of itself.",
    actors: THIS_MACHINE,
    link: "stays",
    command: "acpmux doctor",
    params: z.object({ harness: key }),
    result: z.object({
      version: z.string().optional(),
      signedIn: z.boolean().optional().describe("absent when it opened a session and did not say"),
      signIn: z.string().optional().describe("how to sign in"),
      unknownModes: z.array(z.string()),
    }),
  },
  "_acpmux/settings/list": {
    summary: "Every setting.",
    actors: ANYONE,
    link: "stays",
    readOnly: true,
    params: nothing,
    result: z.object({ settings: z.array(settingRow) }),
  },
  "_acpmux/settings/get": {
    summary: "One setting.",
    actors: ANYONE,
    link: "stays",
    readOnly: true,
    params: z.object({ key }),
    result: settingRow,
  },
  "_acpmux/settings/set": {
    summary: "Changes a setting.",
    actors: PERSON,
    link: "stays",
    params: z.object({ key, value: z.unknown() }),
    result: settingRow,
  },
  "_acpmux/person/setup": {
    summary: "Sets the passphrase. The first needs every agent ended; a later one needs the person.",
    actors: THIS_MACHINE,
    link: "stays",
    command: "acpmux person setup",
    params: z.object({
      passphrase: passphrase.min(8, "use at least 8 characters"),
      endAgents: z.boolean().optional(),
    }),
    result: nothing,
  },
  "_acpmux/person/unlock": {
    summary: "Trades the passphrase for a person key that expires.",
    actors: THIS_MACHINE,
    link: "stays",
    command: "acpmux unlock",
    params: z.object({
      passphrase,
      seconds: z
        .number()
        .positive()
        .max(30 * 86_400)
        .default(3600),
    }),
    result: z.object({ key: z.string(), expiresAt: z.number() }),
  },
  "_acpmux/person/lock": {
    summary: "Revokes the unlock key that this connection showed.",
    actors: PERSON,
    link: "stays",
    params: nothing,
    result: nothing,
  },
  "_acpmux/trust/list": {
    summary: "The trusted folders.",
    actors: ANYONE,
    link: "stays",
    readOnly: true,
    params: nothing,
    result: folders,
  },
  "_acpmux/trust/add": {
    summary: "Trusts a folder and everything in it.",
    actors: PERSON,
    link: "stays",
    command: "acpmux trust add",
    params: z.object({ folder: z.string() }),
    result: folders,
  },
  "_acpmux/trust/remove": {
    summary: "Stops trusting a folder.",
    actors: THIS_MACHINE,
    link: "stays",
    command: "acpmux trust rm",
    params: z.object({ folder: z.string() }),
    result: folders,
  },
} satisfies Record<string, Method>;
