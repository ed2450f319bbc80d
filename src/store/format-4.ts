/** Format 4 keeps a session's reasons to wait in one list, and the causes of its level as facts in place of words. */

import type { Database } from "./database.js";

interface Format3Session {
  log: number;
  level: { origin: string; changed: string | null };
  stoppedBy?: string;
  awaitsTrust?: boolean;
  stranded?: boolean;
  unheld?: unknown;
  reportedCost?: number;
  agent?: { background?: number };
}

const POLICY_CAUSES: [RegExp, object][] = [
  [/^(named|lifted)/, { kind: "named" }],
  [/^from its preset/, { kind: "preset" }],
  [/^capped by local/, { kind: "local_limit" }],
  [/was started remotely/, { kind: "restrained", restraint: "remote" }],
  [/it works outside/, { kind: "restrained", restraint: "outside" }],
  [/limited because/, { kind: "restrained", restraint: "planning" }],
  [/^inherited/, { kind: "inherited" }],
];
const MODE_CAUSES: [RegExp, object][] = [
  [/named by the person/, { kind: "named_by_person" }],
  [/from sessions.startLevel/, { kind: "start_level" }],
  [/only in trusted folders/, { kind: "untrusted" }],
  [/no known asking mode/, { kind: "no_asking_mode" }],
];

/** The events in the audit. As `kind IN (…)`, it would have SQLite build a table of the list for each insert. */
export const IS_AUDITED = ["permission_decision", "level_changed", "stopped", "landed", "land_failed", "budget_changed"]
  .map((kind) => `kind = '${kind}'`)
  .join(" OR ");

export function toFormat4(database: Database): void {
  // Without a rowid, a row of over 1,000 bytes takes a page of its own, which each change to it frees and allocates.
  database.exec(`
    ALTER TABLE sessions RENAME TO old_sessions;
    CREATE TABLE sessions (id TEXT PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE checkouts (id TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE grants (id TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID;
    UPDATE receipts SET body = json_set(body, '$.at', unixepoch() * 1000);
    UPDATE placements SET body = json_object('machine', body ->> '$', 'at', unixepoch() * 1000);
    DROP INDEX events_audit;
    CREATE INDEX events_audit ON events (at) WHERE ${IS_AUDITED};`);
  for (const { id, body } of database.all<{ id: string; body: string }>("SELECT id, body FROM old_sessions")) {
    database.run("INSERT INTO sessions VALUES (?, ?)", [id, JSON.stringify(upgraded(JSON.parse(body)))]);
  }
  database.exec("DROP TABLE old_sessions");
}

function upgraded({ log, level, stoppedBy, awaitsTrust, stranded, unheld, ...rest }: Format3Session): object {
  const { origin, changed, ...kept } = level;
  const { background = 0, ...agent } = rest.agent ?? {};
  const jobs = Object.fromEntries(Array.from({ length: background }, (_, index) => [index, { kind: "unlisted" }]));
  const remote = /^started by (.*?)(, which has Full access)?$/.exec(origin)?.[1];
  const causeAmong = (causes: [RegExp, object][]) =>
    changed ? { kind: "unrecorded" } : (causes.find(([words]) => words.test(origin))?.[1] ?? { kind: "default" });
  return {
    ...rest,
    journalId: log,
    agent: rest.agent && { ...agent, jobs, hasTallied: rest.reportedCost !== undefined },
    needsParentCheck: unheld,
    closures: [
      stoppedBy && { reason: "stopped", by: stoppedBy },
      awaitsTrust && { reason: "trust" },
      stranded && { reason: "barred" },
    ].filter(Boolean),
    level: {
      ...kept,
      policyCause: remote && !changed ? { kind: "remote", by: remote } : causeAmong(POLICY_CAUSES),
      modeCause: causeAmong(MODE_CAUSES),
    },
  };
}
