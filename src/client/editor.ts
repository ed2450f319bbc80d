import { dig, isObject, type JsonObject, numberAt, textAt } from "../protocol/json.js";
import { isRpcId, type RpcId } from "../protocol/rpc.js";
import { proofFrom, randomKey, socketDial } from "./connect.js";
import { relayStdio } from "./relay.js";

const OPENS_SESSION = new Set<unknown>(["session/new", "session/fork", "session/load", "session/resume"]);

/**
 * Carries an editor's ACP to the daemon. It adds what an editor does not know to send: who it is, and the keys and
 * positions by which a restart of the daemon repeats no turn and no text.
 */
export function serveEditor(startDefaults: JsonObject): void {
  const proof = proofFrom(process.env);
  let clientCapabilities: unknown;
  /** The newest event that the editor has had of each open session. */
  const seen = new Map<string, number>();
  /** After a restart, a prompt that is sent again streams its turn from the start. */
  let mayRepeat = new Set<string>();

  /** Each open session's MCP servers. The daemon does not store them, so the next one is given them again. */
  const open = new Map<string, unknown>();

  function answered(request: JsonObject | undefined, result: unknown): void {
    const sessionId = textAt(result, "sessionId") ?? textAt(request, "params", "sessionId");
    if (result && sessionId && OPENS_SESSION.has(request?.method))
      open.set(sessionId, dig(request, "params", "mcpServers"));
  }

  /** A daemon that has just started does not know yet which turn is the editor's own. */
  function echoesOwnPrompt(update: unknown, unanswered: ReadonlyMap<RpcId, JsonObject>): boolean {
    const promptIdOf = (params: unknown) => textAt(params, "_meta", "acpmux", "promptId");
    const promptId = promptIdOf(update);
    return promptId !== undefined && [...unanswered.values()].some(({ params }) => promptIdOf(params) === promptId);
  }

  relayStdio({
    dial: socketDial(process.env),
    eager: () => open.size > 0,

    opening() {
      mayRepeat = new Set(seen.keys());
      const resumes = [...open].map(([sessionId, mcpServers]) => ({
        method: "session/resume",
        params: { sessionId, mcpServers, _meta: { acpmux: { afterSeq: seen.get(sessionId) } } },
      }));
      return [
        { method: "initialize", params: { protocolVersion: 1, clientCapabilities, _meta: { acpmux: proof } } },
        ...resumes,
      ];
    },

    prepare({ method, params }) {
      if (!isObject(params)) return;
      const sessionId = textAt(params, "sessionId") ?? "";
      if (method === "initialize") clientCapabilities = params.clientCapabilities;
      if (method === "session/new") addDefaults(params, { ...startDefaults, idempotencyKey: randomKey() });
      if (method === "session/fork") addDefaults(params, { idempotencyKey: randomKey() });
      if (method === "session/prompt") addDefaults(params, { promptId: randomKey() });
      if (method === "session/load" || method === "session/close") {
        seen.delete(sessionId);
        open.delete(sessionId);
      }
    },

    accept({ id, method, params, result }, unanswered) {
      if (method === undefined && isRpcId(id)) answered(unanswered.get(id), result);
      const sessionId = textAt(params, "sessionId");
      const seq = numberAt(params, "_meta", "acpmux", "seq");
      if (method !== "session/update" || !sessionId || seq === undefined) return true;
      const newest = seen.get(sessionId) ?? 0;
      // One prompt is several updates under one `seq`.
      const repeats = textAt(params, "update", "sessionUpdate") === "user_message_chunk" ? seq < newest : seq <= newest;
      seen.set(sessionId, Math.max(seq, newest));
      return !(repeats && mayRepeat.has(sessionId)) && !echoesOwnPrompt(params, unanswered);
    },
  });
}

function addDefaults(params: JsonObject, defaults: JsonObject): void {
  const given = dig(params, "_meta", "acpmux");
  params._meta = {
    ...(isObject(params._meta) && params._meta),
    acpmux: { ...defaults, ...(isObject(given) && given) },
  };
}
