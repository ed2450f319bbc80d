/**
 * Keeps a sandbox's copy of a harness's sign-in in step with the user's. A provider voids a refresh token once it is
 * used, so one that is refreshed on either side must reach the other. The user's file takes tokens only from a sandbox
 * that has called the provider, and what it held before is kept beside it.
 */

import type { Stats } from "node:fs";
import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  futimesSync,
  lstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  watchFile,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { withStandIns } from "../meter/stand-ins.js";
import { dig, isObject } from "../protocol/json.js";
import type { SignIn } from "../sandbox/gateway-orders.js";

const LOOK_MS = 500;
const MAX_BYTES = 1 << 20;

/** The only fields that come back out. Any other could name a program or a server. */
const TOKEN_FIELD = /^((access|refresh|id)_?(token)?|expires(_?at)?|expiry_date|last_refresh)$/i;

interface Moment {
  isFirst: boolean;
  takesTokens: boolean;
  /** The first copy that the sandbox was given. */
  given?: unknown;
}

/** Returns the function that does it once more. */
export function keepSignedIn(signIn: SignIn, mayHaveRefreshed: () => boolean): () => void {
  const now: Moment = { isFirst: true, takesTokens: false };
  const sync = () => {
    now.takesTokens = mayHaveRefreshed();
    try {
      inFolderOfCopy(signIn, (folder) => syncFiles(signIn, join(folder, basename(signIn.path)), now));
    } catch {
      // One side is half written, and the next change brings another try. Or the sandbox has put something else there.
    }
  };
  sync();
  now.isFirst = false;
  if (signIn.isWithheld) return () => {};
  for (const path of [signIn.usersFile, join(signIn.home, signIn.path)]) watchFile(path, { interval: LOOK_MS }, sync);
  return sync;
}

/** Opens each folder on the way without following a link, which the sandbox could have put there. */
function inFolderOfCopy({ home, path }: SignIn, work: (folder: string) => void): void {
  const opened: number[] = [];
  let folder = home;
  try {
    for (const name of dirname(path).split("/")) {
      if (!lstatSync(join(folder, name), { throwIfNoEntry: false })) mkdirSync(join(folder, name));
      opened.push(openSync(join(folder, name), constants.O_DIRECTORY | constants.O_NOFOLLOW));
      // Elsewhere the sandbox is a job, and nothing runs in this copy of its home.
      folder = process.platform === "linux" ? `/proc/self/fd/${opened.at(-1)}` : join(folder, name);
    }
    work(folder);
  } finally {
    for (const descriptor of opened) closeSync(descriptor);
  }
}

function syncFiles({ usersFile, fields, secrets }: SignIn, copy: string, now: Moment): void {
  if (!existsSync(usersFile)) return void rmSync(copy, { force: true });
  const changedAt = (stat: Stats | undefined) => Math.round(stat?.mtimeMs ?? 0);
  const inner = lstatSync(copy, { throwIfNoEntry: false });
  if (!now.isFirst && changedAt(inner) === changedAt(statSync(usersFile))) return;
  if (now.takesTokens && changedAt(inner) > changedAt(statSync(usersFile))) takeTokens(usersFile, copy, fields);
  const text = withStandIns(withOnly(fields, readFileSync(usersFile, "utf8")), secrets);
  // A key that the user has set since the start has no stand-in, so from then on only tokens go in.
  now.given ??= JSON.parse(text);
  replace(
    copy,
    now.isFirst ? text : JSON.stringify(withTokensOf(JSON.parse(text), now.given)),
    statSync(usersFile).mtime,
  );
}

function takeTokens(usersFile: string, copy: string, fields: SignIn["fields"]): void {
  const before = readFileSync(usersFile, "utf8");
  const users: unknown = JSON.parse(before);
  const merged = JSON.stringify(withTokensOf(JSON.parse(withOnly(fields, readPlainFile(copy))), users));
  if (merged === JSON.stringify(users)) return;
  replace(`${usersFile}.before-sandbox`, before, new Date());
  replace(realpathSync(usersFile), merged, new Date());
}

function withOnly(fields: SignIn["fields"], text: string): string {
  if (!fields) return text;
  const whole: unknown = JSON.parse(text);
  return JSON.stringify(Object.fromEntries(fields.map((field) => [field, dig(whole, field)])));
}

function readPlainFile(path: string): string {
  const descriptor = openSync(path, constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const stat = fstatSync(descriptor);
    return stat.isFile() && stat.size < MAX_BYTES ? readFileSync(descriptor, "utf8") : "";
  } finally {
    closeSync(descriptor);
  }
}

function replace(path: string, text: string, changedAt: Date): void {
  const fresh = `${path}.${process.pid}`;
  const descriptor = openSync(fresh, "wx", 0o600);
  writeFileSync(descriptor, text);
  futimesSync(descriptor, changedAt, changedAt);
  closeSync(descriptor);
  renameSync(fresh, path);
}

/** The user's sign-in, with each token that it already has taken from `refreshed`. */
function withTokensOf(refreshed: unknown, users: unknown): unknown {
  if (!isObject(users)) return users;
  const entries = Object.entries(users).map(([field, value]) => {
    const other = dig(refreshed, field);
    if (isObject(value)) return [field, withTokensOf(other, value)];
    return [field, TOKEN_FIELD.test(field) && isSuccessor(other, value) ? other : value];
  });
  return Object.fromEntries(entries);
}

/** A provider's next token looks like its last: a test's fixture or a blank does not. */
function isSuccessor(next: unknown, last: unknown): boolean {
  if (typeof next === "number" && typeof last === "number") return next > 0;
  return typeof next === "string" && typeof last === "string" && last !== "" && next.length >= last.length / 2;
}
