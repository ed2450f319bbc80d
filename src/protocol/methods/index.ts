import { z } from "zod";
import { acpMethods } from "./acp.js";
import { backlogMethods } from "./backlog.js";
import { checkoutMethods } from "./checkouts.js";
import { daemonMethods } from "./daemon.js";
import type { Method } from "./define.js";
import { deviceMethods } from "./devices.js";
import { digestMethods } from "./digest.js";
import { grantMethods } from "./grants.js";
import { hostMethods } from "./hosts.js";
import { rewindMethods } from "./rewind.js";
import { runnerMethods } from "./runners.js";
import { sandboxMethods } from "./sandboxes.js";
import { sessionMethods } from "./sessions.js";
import { steeringMethods } from "./steering.js";
import { subsessionMethods } from "./subsessions.js";

/** The one declaration of each method. Dispatch, the client's types, the MCP tools and the reference come from it. */
export const methods = {
  ...acpMethods,
  ...sessionMethods,
  ...subsessionMethods,
  ...backlogMethods,
  ...checkoutMethods,
  ...sandboxMethods,
  ...digestMethods,
  ...grantMethods,
  ...steeringMethods,
  ...rewindMethods,
  ...daemonMethods,
  ...deviceMethods,
  ...hostMethods,
  ...runnerMethods,
};

export type MethodName = keyof typeof methods;
/** The methods that need a handler for `HOST/name`. */
export type RelayedName = {
  [Name in MethodName]: (typeof methods)[Name]["link"] extends "relays" ? Name : never;
}[MethodName];
/** What a caller writes. */
export type Params<Name extends MethodName> = z.input<(typeof methods)[Name]["params"]>;
/** What a handler receives, with defaults filled in. */
export type Parsed<Name extends MethodName> = z.output<(typeof methods)[Name]["params"]>;
export type Result<Name extends MethodName> = z.output<(typeof methods)[Name]["result"]>;

export function isMethodName(name: string): name is MethodName {
  return Object.hasOwn(methods, name);
}

export function methodEntries(): [MethodName, Method][] {
  return Object.entries(methods) as [MethodName, Method][];
}

export function jsonSchemaOf(schema: z.ZodType): Record<string, unknown> {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  return rest;
}

export function describeMethods(): Record<string, unknown> {
  return Object.fromEntries(
    methodEntries().map(([name, { summary, actors, tool, params, result }]) => [
      name,
      { summary, actors, tool, params: jsonSchemaOf(params), result: jsonSchemaOf(result) },
    ]),
  );
}
