import { z } from "zod";
import { LIMITS } from "../limits.js";
import { device } from "../rows.js";
import { ANYONE, key, label, type Method, nothing, PERSON, THIS_MACHINE } from "./define.js";

export const deviceMethods = {
  "_acpmux/device/invite": {
    summary: "Makes a link that pairs one browser, once: as the person, or as a remote device.",
    actors: PERSON,
    link: "stays",
    command: "acpmux device pair",
    params: z.object({
      name: label.optional(),
      kind: z.enum(["browser", "device"]).default("browser"),
      fullAccess: z.boolean().optional(),
      url: z
        .url({
          protocol: /^https?$/,
          error: "give the dashboard's address as the device reaches it, such as https://box.example",
        })
        .optional()
        .describe("where the device reaches the dashboard; its host name is added to `web.allowedHosts`"),
      seconds: z.number().positive().max(3600).default(LIMITS.inviteSeconds),
    }),
    result: z.object({ link: z.string(), expiresAt: z.number() }),
  },
  "_acpmux/device/pair": {
    summary: "Trades a link's code for a key. A key that the connection showed is replaced.",
    actors: [...ANYONE, "unpaired"],
    link: "stays",
    params: z.object({ code: key, name: label }),
    result: z.object({ key: z.string() }),
  },
  "_acpmux/device/list": {
    summary: "What is paired, oldest first.",
    actors: THIS_MACHINE,
    link: "stays",
    command: "acpmux device ls",
    readOnly: true,
    params: nothing,
    result: z.object({ devices: z.array(device) }),
  },
  "_acpmux/device/set": {
    summary: "Turns Full access on or off for a paired device or host.",
    actors: PERSON,
    link: "stays",
    command: "acpmux device set",
    params: z.object({ device: key.describe("its id or name"), fullAccess: z.boolean() }),
    result: device,
  },
  "_acpmux/device/remove": {
    summary: "Revokes a device's key, and closes its connections.",
    actors: PERSON,
    link: "stays",
    relieves: true,
    command: "acpmux device rm",
    params: z.object({ device: key.describe("its id or name") }),
    result: device,
  },
} satisfies Record<string, Method>;
