import { hostname } from "node:os";
import { assertMayCall } from "../authority/actors.js";
import { underCap } from "../authority/remote.js";
import { assertMayCallFromSandbox } from "../authority/sandbox.js";
import type { Hub } from "../hub/hub.js";
import { AcpmuxError, hasReason } from "../protocol/errors.js";
import { textAt } from "../protocol/json.js";
import type { Method } from "../protocol/methods/define.js";
import { isMethodName, type MethodName, methods } from "../protocol/methods/index.js";
import { didYouMean, validate } from "../protocol/validate.js";
import { VERSION } from "../protocol/version.js";
import { log } from "../system/log.js";
import { acpHandlers } from "./handlers/acp.js";
import { backlogHandlers } from "./handlers/backlog.js";
import { dispatchBrief } from "./handlers/brief.js";
import { checkoutHandlers } from "./handlers/checkouts.js";
import { daemonHandlers } from "./handlers/daemon.js";
import { deviceHandlers } from "./handlers/devices.js";
import { digestHandlers } from "./handlers/digest.js";
import { grantHandlers } from "./handlers/grants.js";
import type { Call, Handlers } from "./handlers/handler.js";
import { ownerOf } from "./handlers/handler.js";
import { hostHandlers } from "./handlers/hosts.js";
import { overviewHandlers } from "./handlers/overview.js";
import { serveOnHost } from "./handlers/relayed.js";
import { rewindHandlers } from "./handlers/rewind.js";
import { runnerHandlers } from "./handlers/runners.js";
import { sandboxHandlers } from "./handlers/sandboxes.js";
import { sessionHandlers } from "./handlers/sessions.js";
import { steeringHandlers } from "./handlers/steering.js";
import { subsessionHandlers } from "./handlers/subsessions.js";
import { scopedHub } from "./scoped-hub.js";

export type Request = Omit<Call, "actor" | "hub" | "makeAnother"> & { hub: Hub };

const handlers: Handlers<MethodName> = {
  ...acpHandlers,
  ...sessionHandlers,
  ...subsessionHandlers,
  ...backlogHandlers,
  ...checkoutHandlers,
  ...sandboxHandlers,
  ...digestHandlers,
  ...grantHandlers,
  ...steeringHandlers,
  ...rewindHandlers,
  ...daemonHandlers,
  ...deviceHandlers,
  ...hostHandlers,
  ...runnerHandlers,
  ...overviewHandlers,
  "_acpmux/dispatch": dispatchBrief,
  "_acpmux/link/relay"({ method, params, cap }, call) {
    if (call.cap) throw new AcpmuxError("request.invalid", "A relayed call cannot be relayed again. Make it directly.");
    return call.makeAnother(method, params, { cap });
  },
  async "_acpmux/mcp"({ shimId }, call) {
    const { serveTools } = await import("./mcp.js");
    serveTools(call.connection, shimId, (name, params, tool) => call.makeAnother(name, params, tool));
    return {};
  },
};

/** The one way from any endpoint to a handler. */
export async function dispatch(request: Request, name: string, params: unknown): Promise<unknown> {
  if (!isMethodName(name)) {
    const hint =
      didYouMean(name, Object.keys(methods)) || " If the client is newer, run `acpmux daemon stop`; no turn is lost.";
    throw new AcpmuxError("method.not_found", `The daemon (${VERSION}) has no method "${name.slice(0, 100)}".${hint}`);
  }
  const { hub, connection } = request;
  const { committer } = hub.store;
  const method: Method = methods[name];
  const actor = underCap(connection.actor, request.cap);
  hub.config.refresh();
  try {
    if (connection.isSandboxed) assertMayCallFromSandbox(actor, name);
    assertMayCall(actor, name, method);
    const parsed = validate(method.params, params ?? {}, "request.invalid", "Bad request");
    const addsWork = !method.readOnly && !method.relieves;
    if (addsWork) hub.assertCanWork();
    const call: Call = {
      ...request,
      hub: scopedHub(hub, actor),
      actor,
      makeAnother: (next, itsParams, more) => dispatch({ ...request, ...more }, next, itsParams),
    };
    const host = ownerOf(call, textAt(parsed, "sessionId"));
    const handler = handlers[name] as (params: unknown, call: Call) => unknown;
    const result = await (host ? serveOnHost(host, name, parsed, call) : handler(parsed, call));
    await (addsWork ? committer.saved() : committer.committed().catch(() => {}));
    return connection.shown(result);
  } catch (error) {
    if (!(error instanceof AcpmuxError)) log(`${name} failed`, error);
    else if (connection.isAgent) throw new AcpmuxError(error.reason, connection.shown(error.message));
    else if (
      actor.kind === "remote" &&
      !request.cap &&
      hasReason(error, "permission.person_required", "settings.user_only")
    ) {
      throw new AcpmuxError(
        error.reason,
        `${error.message} A paired ${actor.device.kind} cannot, so that terminal is on ${hostname()}.`,
      );
    }
    throw error;
  }
}
