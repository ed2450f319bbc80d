import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { assertMayLeaveBudget } from "../../authority/budget.js";
import { assertMayDispatchUnder, capOnStart, seesHosts } from "../../authority/relay.js";
import { assertMayConfigureLaunch } from "../../authority/start.js";
import type { Host } from "../../hosts/host.js";
import { scopedKey } from "../../hub/team/starts.js";
import { AcpmuxError } from "../../protocol/errors.js";
import type { Parsed, Result } from "../../protocol/methods/index.js";
import { type Call, startRequest } from "./handler.js";

type Brief = Parsed<"_acpmux/dispatch">;

export async function dispatchBrief(brief: Brief, call: Call): Promise<Result<"_acpmux/dispatch">> {
  const { actor, daemon } = call;
  if (!seesHosts(actor)) {
    if (brief.host === "local") return { sessionId: await startHere(brief, call) };
    throw new AcpmuxError(
      "host.unsupported",
      "A host dispatches only to the machine that it is linked to. Leave `host` out.",
    );
  }
  const keyed = { ...brief, idempotencyKey: brief.idempotencyKey ?? randomUUID() };
  const key = scopedKey(actor, keyed.idempotencyKey);
  const attempt = (host: Host | undefined) =>
    host ? startOn(host, { ...brief, idempotencyKey: key }, call) : startHere(keyed, call);
  return { sessionId: await daemon.placement.place(brief.host, key, attempt) };
}

async function startHere(params: Brief, call: Call): Promise<string> {
  const request = startRequest(call, { wake: call.actor.kind === "session", retry: true, ...params });
  return (
    await call.hub.commands.start(call.actor, {
      ...request,
      prompt: params.brief,
      idempotencyKey: params.idempotencyKey,
    })
  ).id;
}

async function startOn(host: Host, params: Brief, { hub, actor }: Call): Promise<string> {
  assertMayConfigureLaunch(actor, params);
  if (params.parent !== undefined) {
    throw new AcpmuxError(
      "host.unsupported",
      `A tree stays on one machine, so nothing starts on ${host.name} under a parent. Leave it out.`,
    );
  }
  assertMayLeaveBudget(actor.kind === "session" && hub.views.isBudgeted(actor.session), host.name);
  assertMayDispatchUnder(actor, params.policy, hub.views.settings.current);
  const cap = () => capOnStart(actor, hub.views.settings.current);
  const own = actor.kind === "session" ? actor.session.record : undefined;
  const cwd = own && !params.cwd?.startsWith("~") ? resolve(own.cwd, params.cwd ?? ".") : params.cwd;
  const harness = params.harness ?? (params.preset ? undefined : own?.harness);
  const { sessionId } = await host.relay("_acpmux/dispatch", { ...params, cwd, harness, host: "local" }, cap, true);
  return `${host.name}/${sessionId}`;
}
