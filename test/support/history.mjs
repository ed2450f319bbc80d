import { randomUUID } from "node:crypto";
import { join } from "node:path";
import Database from "libsql";

const SPAN = 2 ** 32;

/** A turn's four events, with words that differ from turn to turn. */
function eventAt(seq, log) {
  const turn = Math.ceil(seq / 4);
  const promptId = `p${turn}`;
  const update = (body) => [body.sessionUpdate, { kind: "update", update: body }];
  if (seq % 4 === 1)
    return [
      "user_message",
      { kind: "user_message", promptId, by: "person", prompt: [{ type: "text", text: `Step ${turn}.` }] },
    ];
  if (seq % 4 === 2)
    return update({
      sessionUpdate: "tool_call",
      toolCallId: promptId,
      title: `Read file${turn}.ts`,
      status: "completed",
    });
  if (seq % 4 === 0) return ["turn_result", { kind: "turn_result", promptId, outcome: "completed" }];
  return update({
    sessionUpdate: "agent_message_chunk",
    content: { type: "text", text: `Reply **${turn}** of session${log} is done.` },
  });
}

/**
 * Fills a stopped daemon's database with copies of its one session, far faster than running them could. They are
 * named `old-N`, and `parentOf(N)` gives the number of an earlier one, or undefined for a root.
 */
export function addHistory(home, { sessions, eventsOf, parentOf }) {
  const database = new Database(join(home, "acpmux.db"));
  const model = JSON.parse(database.prepare("SELECT body FROM sessions").get().body);
  const addSession = database.prepare("INSERT INTO sessions VALUES (?, ?)");
  const addEvents = database.prepare(
    "INSERT INTO events SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3 FROM json_each(?)",
  );
  const ids = Array.from({ length: sessions }, () => randomUUID());
  database.exec("BEGIN");
  for (const [number, id] of ids.entries()) {
    const log = model.journalId + 1 + number;
    const record = {
      ...model,
      id,
      journalId: log,
      name: `old-${number}`,
      parent: ids[parentOf(number)] ?? null,
      agent: undefined,
      startKey: undefined,
    };
    addSession.run([id, JSON.stringify(record)]);
    const events = Array.from({ length: eventsOf(number) }, (_, index) => {
      const [kind, body] = eventAt(index + 1, log);
      return [
        log * SPAN + index + 1,
        kind,
        model.createdAt,
        JSON.stringify({ seq: index + 1, at: model.createdAt, ...body }),
      ];
    });
    addEvents.run([JSON.stringify(events)]);
  }
  database.exec("COMMIT; PRAGMA wal_checkpoint(TRUNCATE)");
  database.close();
}
