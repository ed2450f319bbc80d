import { textAt } from "../protocol/json.js";
import { Database } from "./database.js";

/** Locks stay referenced, because a connection that is collected lets go of its lock. */
const held: Database[] = [];

/** Takes a lock that the system releases when this process ends, however it ends. Node has no flock; SQLite has. */
export function tryLock(path: string): boolean {
  const database = new Database(path);
  try {
    // IMMEDIATE, not EXCLUSIVE: one contender always gets it, whoever else is looking at the file.
    database.exec("PRAGMA journal_mode = OFF; BEGIN IMMEDIATE");
    held.push(database);
    return true;
  } catch (error) {
    database.close();
    if (textAt(error, "code") === "SQLITE_BUSY") return false;
    throw error;
  }
}
