import type { ContentBlock, McpServer } from "@agentclientprotocol/sdk";
import { z } from "zod";
import type { ActorKind } from "../events.js";
import { isObject } from "../json.js";
import { policy } from "../rows.js";
import { workFields } from "./work-fields.js";

export interface Method {
  summary: string;
  /** Who may call it at all. The rules in `authority/` then judge the particular call. */
  actors: readonly ActorKind[];
  /**
   * What a method does about hosts. `relays`: given `HOST/name`, the call goes to that host. `merges`: its one handler
   * deals with this machine and the hosts together. `stays`: it is for this machine, and `HOST/name` is refused.
   */
  link: "relays" | "merges" | "stays";
  params: z.ZodType;
  result: z.ZodType;
  /** The method changes nothing that is stored, so it is still served while the disk is full. */
  readOnly?: true;
  /** The method stops, narrows or frees something, so it is served even with a full disk or a silent keeper. */
  relieves?: true;
  /** The name under which the MCP server offers it; the summary is then written for a model. */
  tool?: string;
  /** Fields that the tool's schema calls required, though a call without them is still served. */
  toolRequires?: string[];
  /** What the person would run instead, for the refusal of a caller that is not among `actors`. */
  command?: string;
}

export const ANYONE = ["person", "local", "remote", "session", "unproven"] as const;
export const PROVEN = ["person", "local", "remote", "session"] as const;
export const NOT_AGENTS = ["person", "local", "remote"] as const;
export const THIS_MACHINE = ["person", "local"] as const;
export const PERSON = ["person"] as const;
export const SESSION = ["session"] as const;

export const nothing = z.object({});
export const sessionId = z.string().min(1).max(300);
export const ofSession = z.object({ sessionId });
export const key = z.string().min(1).max(200);
export const seq = z
  .number()
  .int()
  .min(0)
  .max(2 ** 32 - 1);

export const name = z
  .string()
  .regex(
    /^\w[\w.-]{0,63}$/,
    "use 1 to 64 letters, digits, dots, dashes or underscores, and start with a letter or digit",
  );

export const label = z.string().trim().min(1).max(64);

export const passphrase = z.string().max(1024);

export const text = z.string().regex(/\S/, "it is empty; say what the agent should do");

const contentBlock = z.custom<ContentBlock>(
  (block) =>
    isObject(block) && typeof block.type === "string" && (block.type !== "text" || typeof block.text === "string"),
  "expected an ACP content block, such as {type: 'text', text}",
);
export const blocks = z.array(contentBlock).min(1);
export const textOrBlocks = z.union([text, blocks]);

export const mcpServers = z.array(
  z.custom<McpServer>((server) => isObject(server) && typeof server.name === "string", "expected an ACP MCP server"),
);

export const environment = z.record(z.string(), z.string());

/** What any way of starting a session may name. A field left out is inherited or defaulted. */
export const startFields = {
  harness: key.optional(),
  model: key.optional(),
  preset: key.optional(),
  name: name.optional(),
  policy: policy.optional(),
  mode: key.optional(),
  parent: sessionId.optional(),
  ...workFields,
  wake: z.boolean().optional(),
  env: environment.optional(),
};

/** ACP's extension point: our fields ride in `_meta.acpmux`, and other keys pass. */
export function meta<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.looseObject({ acpmux: z.looseObject(shape).optional() }).nullish();
}
