import { z } from "zod";
import { hostRow, policy } from "../rows.js";
import { ANYONE, key, label, type Method, name, nothing, PERSON, passphrase } from "./define.js";

const hostName = name.refine((given) => given !== "local" && given !== "auto", "`local` and `auto` have a meaning");

const target = z
  .string()
  .max(300)
  .regex(
    /^(?!-)/,
    "ssh would take a target that starts with a dash for an option; give USER@HOST or a name from your ssh config",
  )
  .regex(/^[\w.@:/%+[\]-]+$/, "give USER@HOST, ssh://USER@HOST:PORT or a name from your ssh config");

const cap = z.object({
  policy,
  wideModes: z.boolean(),
  anyFolder: z.boolean(),
  launchFields: z.boolean(),
  starter: z.object({ name, autoDeny: z.array(z.string()), ask: z.array(z.string()) }).optional(),
});

const hostsPassphrase = passphrase.optional().describe("the host's own; without it the call says whether it is needed");

/** `host/` is for this machine's person. `link/` is what one daemon says to another. */
export const hostMethods = {
  "_acpmux/host/add": {
    summary: "Pairs with the daemon of another machine over ssh, and keeps a link to it.",
    actors: PERSON,
    link: "stays",
    command: "acpmux host add",
    params: z.object({
      name: hostName,
      target,
      program: z
        .string()
        .regex(/^[^\0]+$/)
        .default("acpmux")
        .describe("how the host's shell runs acpmux"),
      sshConfig: z
        .string()
        .regex(/^\/[^\0]*$/, "give an absolute path")
        .optional(),
      fullAccess: z.boolean().optional(),
      passphrase: hostsPassphrase,
    }),
    result: hostRow,
  },
  "_acpmux/host/list": {
    summary: "The hosts, each with its state and load.",
    actors: ANYONE,
    link: "stays",
    readOnly: true,
    params: nothing,
    result: z.object({ hosts: z.array(hostRow) }),
  },
  "_acpmux/host/set": {
    summary: "Turns this machine's Full access on a host on or off.",
    actors: PERSON,
    link: "stays",
    command: "acpmux host set",
    params: z.object({ name: key, fullAccess: z.boolean(), passphrase: hostsPassphrase }),
    result: hostRow,
  },
  "_acpmux/host/remove": {
    summary: "Forgets a host, and has it revoke the link's key if it can be reached. Its sessions go on.",
    actors: PERSON,
    link: "stays",
    command: "acpmux host rm",
    params: z.object({ name: key }),
    result: z.object({ revoked: z.boolean() }),
  },
  "_acpmux/link/open": {
    summary: "Marks the connection as coming from another machine: from then on only a key proves anything.",
    actors: ANYONE,
    link: "stays",
    readOnly: true,
    params: nothing,
    result: z.object({ version: z.string() }),
  },
  "_acpmux/link/pair": {
    summary: "On a link only: trades the passphrase for a host's key.",
    actors: ["unpaired"],
    link: "stays",
    params: z.object({ name: label, passphrase, fullAccess: z.boolean().optional() }),
    result: z.object({ key: z.string() }),
  },
  "_acpmux/link/set": {
    summary: "On a link only: turns its Full access off, or with the passphrase on.",
    actors: ["remote"],
    link: "stays",
    params: z.object({ fullAccess: z.boolean(), passphrase: passphrase.default("") }),
    result: nothing,
  },
  "_acpmux/link/unpair": {
    summary: "Revokes the caller's own key.",
    actors: ["remote"],
    link: "stays",
    params: nothing,
    result: nothing,
  },
  "_acpmux/link/relay": {
    summary: "Makes one call under a cap, which narrows what the link may do to what its own caller may.",
    actors: ["remote"],
    link: "stays",
    relieves: true,
    readOnly: true,
    params: z.object({ method: key, params: z.unknown(), cap }),
    result: z.unknown(),
  },
} satisfies Record<string, Method>;
