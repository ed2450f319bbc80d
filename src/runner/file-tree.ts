/**
 * A folder whose files are compared with another machine's. No link in it is ever followed, since the other end may be
 * hostile. A path is its bytes read as latin1, so that any name survives.
 */

import { createHash } from "node:crypto";
import {
  closeSync,
  constants,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readlinkSync,
  readSync,
  renameSync,
  rmdirSync,
  rmSync,
  type Stats,
} from "node:fs";
import { basename, dirname } from "node:path";
import { setImmediate } from "node:timers/promises";

/** What is at a path: a letter for its kind, and then the hash of its content. */
export type Entry = string;
export type Entries = Map<string, Entry>;
export const KINDS = { file: "f", program: "x", link: "l", folder: "d", nothing: "-" } as const;

const PIECE_BYTES = 256 * 1024;
const STEPS_BETWEEN_BREATHS = 200;
/** A file that changed this recently could change again and keep its times. */
const SETTLING_MS = 50;

/** Objects travel as packs, and each end has a history of its own depth. */
const STAYS_IN_GIT_DIR = /^(objects|shallow|lfs\/tmp|gc\.pid)$|\.lock$/;

export interface Scan {
  entries: Entries;
  gitDirs: string[];
  /** The paths that were not looked into. What is below them counts as unchanged. */
  leftOut: Set<string>;
}

export const asPath = (text: string) => Buffer.from(text).toString("latin1");
export const asText = (path: string) => Buffer.from(path, "latin1").toString();

export function isPlainPath(path: string): boolean {
  return !/[\0\u0100-\uffff]/.test(path) && path.split("/").every((name) => !["", ".", ".."].includes(name));
}

export class FileTree {
  /** `known` has each file's entry, with the stamp that the file had when it was read. */
  constructor(
    readonly root: string,
    readonly known = new Map<string, [stamp: string, entry: Entry]>(),
  ) {}

  /** `leftOutIn` is asked at the top, and at each further repository, for the paths from there to pass over. */
  async scan(leftOutIn: (folder: string) => Promise<string[]> | string[]): Promise<Scan> {
    const scan: Scan = { entries: new Map(), gitDirs: [], leftOut: new Set() };
    let steps = 0;
    const walk = async (folder: string, outerGitDir: string | undefined): Promise<void> => {
      const prefix = folder && `${folder}/`;
      const names = readdirSync(this.locate(folder), "latin1");
      const isGitDir = /(^|\/)\.git(\/|$)/.test(folder) && names.includes("HEAD") && names.includes("objects");
      const gitDir = isGitDir ? folder : outerGitDir;
      if (isGitDir) scan.gitDirs.push(folder);
      if (!folder || names.includes(".git"))
        for (const path of await leftOutIn(asText(`${asPath(this.root)}/${folder}`))) scan.leftOut.add(prefix + path);
      for (const path of names.map((name) => prefix + name)) {
        if (++steps % STEPS_BETWEEN_BREATHS === 0) await setImmediate();
        if (gitDir && STAYS_IN_GIT_DIR.test(path.slice(gitDir.length + 1))) scan.leftOut.add(path);
        if (scan.leftOut.has(path)) continue;
        try {
          const entry = await this.entryOf(path, lstatSync(this.locate(path), { throwIfNoEntry: false }));
          if (entry !== KINDS.nothing) scan.entries.set(path, entry);
          if (entry === KINDS.folder) await walk(path, gitDir);
        } catch {
          // It went while it was read, or may not be read. The next scan tells.
          scan.leftOut.add(path);
        }
      }
    };
    await walk("", undefined);
    for (const path of this.known.keys()) if (!scan.entries.has(path)) this.known.delete(path);
    return scan;
  }

  async entryAt(path: string): Promise<Entry> {
    return this.entryOf(path, this.isReachable(path) ? this.statOf(path) : undefined);
  }

  /** A link's content is where it leads. */
  *content(path: string, entry: Entry): Generator<Buffer> {
    if (entry.startsWith(KINDS.link)) yield readlinkSync(this.locate(path), "buffer");
    if (!entry.startsWith(KINDS.file) && !entry.startsWith(KINDS.program)) return;
    const descriptor = openSync(this.locate(path), constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      for (const buffer = Buffer.allocUnsafe(PIECE_BYTES); ; ) {
        const size = readSync(descriptor, buffer);
        if (size === 0) return;
        yield buffer.subarray(0, size);
      }
    } finally {
      closeSync(descriptor);
    }
  }

  /** `staged` is the file or link to move there. A folder that holds what the other end does not know of stays. */
  put(path: string, entry: Entry, staged: string): void {
    if (entry === KINDS.nothing) return void this.remove(path);
    if (entry === KINDS.folder) return void this.makeFolder(path);
    this.makeFolder(dirname(path));
    if (this.statOf(path)?.isDirectory()) rmSync(this.locate(path), { recursive: true });
    renameSync(staged, this.locate(path));
  }

  setAside(path: string, ending: string): void {
    renameSync(this.locate(path), this.locate(path + ending));
  }

  /** The file as it is now counts as `entry` until it changes. */
  takeFor(path: string, entry: Entry): void {
    const stat = this.isReachable(path) && this.statOf(path);
    if (stat) this.known.set(path, [stampOf(stat), entry]);
  }

  makeFolder(path: string): void {
    if (path === ".") return;
    this.makeFolder(dirname(path));
    if (this.statOf(path)?.isDirectory()) return;
    rmSync(this.locate(path), { force: true });
    mkdirSync(this.locate(path));
  }

  private remove(path: string): void {
    const stat = this.isReachable(path) && this.statOf(path);
    if (!stat) return;
    const isGits = basename(path) === ".git" || /(^|\/)\.git\//.test(path);
    if (!stat.isDirectory() || isGits) rmSync(this.locate(path), { recursive: true });
    else if (readdirSync(this.locate(path)).length === 0) rmdirSync(this.locate(path));
  }

  private async entryOf(path: string, stat: Stats | undefined): Promise<Entry> {
    if (stat?.isDirectory()) return KINDS.folder;
    if (!stat?.isFile() && !stat?.isSymbolicLink()) return KINDS.nothing;
    const [stamp, entry] = this.known.get(path) ?? [];
    if (entry && stamp === stampOf(stat)) return entry;
    const isSettled = Date.now() - stat.ctimeMs > SETTLING_MS;
    const kind = stat.isSymbolicLink() ? KINDS.link : stat.mode & 0o100 ? KINDS.program : KINDS.file;
    const hash = new EntryHash(kind);
    for (const piece of this.content(path, kind)) {
      hash.add(piece);
      if (piece.length === PIECE_BYTES) await setImmediate();
    }
    const found = hash.entry();
    if (isSettled) this.known.set(path, [stampOf(stat), found]);
    return found;
  }

  private isReachable(path: string): boolean {
    const folder = dirname(path);
    return folder === "." || (this.isReachable(folder) && this.statOf(folder)?.isDirectory() === true);
  }

  private statOf(path: string): Stats | undefined {
    return lstatSync(this.locate(path), { throwIfNoEntry: false });
  }

  private locate(path: string): Buffer {
    return Buffer.from(`${asPath(this.root)}/${path}`, "latin1");
  }
}

export class EntryHash {
  private readonly hash = createHash("sha256");

  constructor(private readonly kind: string) {}

  add(piece: Buffer): Buffer {
    this.hash.update(piece);
    return piece;
  }

  entry(): Entry {
    const hasContent = this.kind !== KINDS.folder && this.kind !== KINDS.nothing;
    return this.kind + (hasContent ? this.hash.digest("base64url").slice(0, 22) : "");
  }
}

/** How a scan differs from `before`. What has gone comes first, from the inside out. */
export function changesSince(before: Entries, { entries, leftOut }: Scan): Entries {
  const isUnseen = (path: string): boolean => path !== "." && (leftOut.has(path) || isUnseen(dirname(path)));
  const gone = [...before.keys()].filter((path) => !entries.has(path) && !isUnseen(path));
  return new Map([
    ...gone.sort((one, other) => other.length - one.length).map((path): [string, Entry] => [path, KINDS.nothing]),
    ...[...entries].filter(([path, entry]) => before.get(path) !== entry),
  ]);
}

export function note(entries: Entries, path: string, entry: Entry): void {
  if (entry === KINDS.nothing) entries.delete(path);
  else entries.set(path, entry);
}

function stampOf({ size, mtimeMs, ctimeMs, ino }: Stats): string {
  return `${size} ${mtimeMs} ${ctimeMs} ${ino}`;
}
