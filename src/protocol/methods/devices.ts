import { z } from "zod";
import { LIMITS } from "../limits.js";
import { device } from "../rows.js";
import { ANYONE, key, type Method, NOT_AGENTS, nothing, PERSON } from "./define.js";

const label = z.string().trim().min(1).max(64);

export const deviceMethods = {
  "_acpmux/device/invite": {
    summary: "Makes a link that pairs one browser with the dashboard, once.",
    actors: PERSON,
    params: z.object({
      name: label.optional(),
      seconds: z.number().positive().max(3600).default(LIMITS.inviteSeconds),
    }),
    result: z.object({ link: z.string(), expiresAt: z.number() }),
  },
  "_acpmux/device/pair": {
    summary: "Trades a link's code for a key. A key that the connection showed is replaced.",
    actors: [...ANYONE, "unpaired"],
    params: z.object({ code: key, name: label }),
    result: z.object({ key: z.string() }),
  },
  "_acpmux/device/list": {
    summary: "What is paired, oldest first.",
    actors: NOT_AGENTS,
    readOnly: true,
    params: nothing,
    result: z.object({ devices: z.array(device) }),
  },
  "_acpmux/device/remove": {
    summary: "Revokes a device's key, and closes its connections.",
    actors: PERSON,
    params: z.object({ device: key.describe("its id or name") }),
    result: device,
  },
} satisfies Record<string, Method>;
