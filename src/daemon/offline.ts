/** What is done to a home while no daemon runs. */
import { existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import type { SessionRecord } from "../hub/session/record.js";
import { Keys } from "../identity/keys.js";
import { KeeperLink } from "../keeper/link.js";
import { AcpmuxError } from "../protocol/errors.js";
import { tryLock } from "../store/lock.js";
import type { Copied } from "../store/salvage.js";
import { copyReadable } from "../store/salvage.js";
import { Store } from "../store/store.js";
import { clock } from "../system/clock.js";
import type { Home } from "../system/home.js";
import { createHome } from "../system/home.js";

/** Forgets the passphrase and every key, unless a daemon or an agent runs: that could enrol in the person's place. */
export async function resetPerson(home: Home): Promise<void> {
  const running = new AcpmuxError(
    "person.agents_alive",
    "The passphrase is reset with the daemon and its agents stopped. Run `acpmux daemon stop --end-agents` first.",
  );
  createHome(home);
  if (!tryLock(home.lock)) throw running;
  const store = new Store(home.database);
  if (await new KeeperLink(store, home, []).isKeeperRunning()) throw running;
  new Keys(store).reset();
  store.close();
}

export interface Salvaged extends Copied {
  /** Where the damaged database is now. */
  keptAs: string;
  sessions: number;
  /** The sessions whose parent was lost. */
  orphans: string[];
}

/** Puts a database of all that can be read in the place of a damaged one. */
export async function salvage(home: Home): Promise<Salvaged> {
  const { database } = home;
  if (!existsSync(database)) throw new AcpmuxError("request.invalid", `There is no ${database} to salvage.`);
  if (!tryLock(home.lock))
    throw new AcpmuxError("daemon.already_running", "A daemon has started meanwhile. Try again.");
  const [fresh, keptAs] = [`${database}.salvaged`, `${database}.damaged-${clock.now()}`];
  const SUFFIXES = ["", "-wal", "-shm"];
  for (const suffix of SUFFIXES) rmSync(fresh + suffix, { force: true });
  writeFileSync(fresh, "", { mode: 0o600 });
  const copied = copyReadable(database, fresh);
  const store = new Store(fresh);
  const mended = mend(store);
  store.committer.commit();
  if (store.committer.failure) throw store.committer.failure;

  store.close();
  for (const suffix of SUFFIXES) if (existsSync(database + suffix)) renameSync(database + suffix, keptAs + suffix);
  renameSync(fresh, database);
  for (const suffix of ["-wal", "-shm", ".reserve"]) rmSync(fresh + suffix, { force: true });
  return { ...copied, ...mended, keptAs };
}

/** Takes out what refers to something that was lost. */
function mend(store: Store): Pick<Salvaged, "sessions" | "orphans"> {
  const [table, queue] = [store.table<SessionRecord>("sessions"), store.table("queue")];
  const records = table.load();
  const ids = new Set(records.map(({ id }) => id));
  const orphans = records.filter(({ parent }) => parent !== null && !ids.has(parent));
  for (const record of records) {
    // Nobody knows any more what its ancestors forbade it.
    const orphaned: Partial<SessionRecord> = {
      parent: null,
      level: { ...record.level, policy: "deny-all", policyCause: { kind: "unrecorded" } },
      blockers: [...record.blockers, { reason: "stopped", by: "person" }],
    };
    const queued = record.queue.filter((promptId) => queue.get(`${record.id}/${promptId}`));
    table.put(record.id, { ...record, queue: queued, ...(orphans.includes(record) && orphaned) });
  }
  const owned = new Set(records.map(({ journalId }) => journalId));
  for (const { id } of store.database.all<{ id: number }>("SELECT DISTINCT id >> 32 AS id FROM events")) {
    if (!owned.has(id)) store.removeJournal(id);
  }
  // The next daemon then ends the agents that still run, since their turns may be among what was lost.
  store.table("meta").delete("keeper");
  return { sessions: records.length, orphans: orphans.map(({ name }) => name) };
}
