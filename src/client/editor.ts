import { dig, isObject, type JsonObject, numberAt, textAt } from "../protocol/json.js";
import { proofFrom, randomKey, socketDial } from "./connect.js";
import { relayStdio } from "./relay.js";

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

  relayStdio({
    dial: socketDial(process.env),
    eager: () => seen.size > 0,

    opening() {
      mayRepeat = new Set(seen.keys());
      const resumes = [...seen].map(([sessionId, afterSeq]) => ({
        method: "session/resume",
        params: { sessionId, _meta: { acpmux: { afterSeq } } },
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
      if (method === "session/prompt") addDefaults(params, { promptId: randomKey() });
      if (method === "session/load" || method === "session/close") seen.delete(sessionId);
    },

    accept({ method, params }) {
      const sessionId = textAt(params, "sessionId");
      const seq = numberAt(params, "_meta", "acpmux", "seq");
      if (method !== "session/update" || !sessionId || seq === undefined) return true;
      const newest = seen.get(sessionId) ?? 0;
      // One prompt is several updates under one `seq`.
      const repeats = textAt(params, "update", "sessionUpdate") === "user_message_chunk" ? seq < newest : seq <= newest;
      seen.set(sessionId, Math.max(seq, newest));
      return !(repeats && mayRepeat.has(sessionId));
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
