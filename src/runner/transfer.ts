/** Changed files on their way over a job's line. Nothing is put in place until all of it has come. */

import { closeSync, mkdirSync, openSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { LIMITS, mebibytes } from "../protocol/limits.js";
import type { Git } from "../workspace/git.js";
import { asText, type Entries, type Entry, EntryHash, type FileTree, isPlainPath, KINDS } from "./file-tree.js";
import type { Frames } from "./frames.js";
import type { TreeName } from "./job.js";

export interface Change {
  tree: TreeName;
  path: string;
  entry: Entry;
  /** What the sender takes the other end to have there. */
  was: Entry[];
}

export interface StagedChange extends Change {
  staged: string;
}

/** Where tools keep, in a HOME, what they can fetch or make again. */
export const CACHES = [
  ".cache",
  ".npm",
  ".bun",
  ".yarn",
  ".gradle/caches",
  ".m2/repository",
  ".cargo/registry",
  ".local/share/pnpm",
  "go/pkg",
  ".codex/.tmp",
  ".codex/tmp",
];

const MOST_PATH_BYTES = 4096;

/** Resolves with what was really sent, since a file may have changed since its scan. */
export async function sendChanges(
  frames: Frames,
  [name, tree]: [TreeName, FileTree],
  changes: Entries,
  wasAt: (path: string) => Entry[] = () => [],
): Promise<Entries> {
  const sent: Entries = new Map();
  for (const [path, entry] of changes) {
    const hash = new EntryHash(entry.charAt(0));
    let isWhole = true;
    function* pieces() {
      try {
        for (const piece of tree.content(path, entry)) yield hash.add(piece);
      } catch {
        isWhole = false;
      }
    }
    await frames.send({ tree: name, path, entry, was: wasAt(path) });
    await frames.sendBytes(pieces());
    await frames.send(isWhole);
    if (isWhole) sent.set(path, hash.entry());
  }
  return sent;
}

/** Holds what arrives in one exchange, in a folder on the same file system as the trees. */
export class Staging {
  private bytes = 0;

  constructor(
    private readonly folder: string,
    private readonly mostBytes = Number.POSITIVE_INFINITY,
  ) {
    this.clear();
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  }

  async receiveChanges(frames: Frames): Promise<StagedChange[]> {
    const changes: StagedChange[] = [];
    let count = 0;
    for await (const sent of frames.receiveList<Change>()) {
      const { tree, path, entry, was } = checked(sent);
      if (++count > LIMITS.jobFiles) throw new Error(`it has changed more than ${LIMITS.jobFiles} files`);
      const staged = join(this.folder, `${count}`);
      const hash = new EntryHash(entry.charAt(0));
      const descriptor = openSync(staged, "wx", entry.startsWith(KINDS.program) ? 0o777 : 0o666);
      let size = 0;
      try {
        for await (const piece of this.counted(frames.receiveBytes())) {
          writeFileSync(descriptor, hash.add(piece));
          size += piece.length;
        }
      } finally {
        closeSync(descriptor);
      }
      if (!(await frames.receive())) continue;
      if (entry.startsWith(KINDS.link)) turnIntoLink(staged, size);
      changes.push({ tree, path, was, staged, entry: hash.entry() });
    }
    return changes;
  }

  async *counted(pieces: AsyncGenerator<Buffer>): AsyncGenerator<Buffer> {
    for await (const piece of pieces) {
      this.bytes += piece.length;
      if (this.bytes > this.mostBytes)
        throw new Error(`it has changed more than ${mebibytes(this.mostBytes)} of files that git does not ignore`);
      yield piece;
    }
  }

  clear(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/** An index holds the times and inodes of one machine's files, and git's plumbing takes any others for edits. */
export async function refreshIndexes(git: Git, tree: FileTree, arrived: Entries): Promise<void> {
  for (const [path, entry] of arrived) {
    if (!/(^|\/)\.git\/(modules\/.+\/)?index$/.test(path) || entry === KINDS.nothing) continue;
    const gitDir = join(tree.root, asText(dirname(path)));
    await git.in(dirname(gitDir)).with({ GIT_DIR: gitDir }).attempt("update-index", "-q", "--unmerged", "--refresh");
    tree.takeFor(path, entry);
  }
}

/** The repositories that any of the changes lie in. */
export function touchedAmong(gitDirs: string[], changes: Entries): string[] {
  const paths = [...changes.keys()];
  return gitDirs.filter((gitDir) => paths.some((path) => path.startsWith(`${gitDir}/`)));
}

function checked(change: Change): Change {
  const { tree, path, entry, was } = change;
  const isEntry = (each: unknown) => typeof each === "string" && /^[fxld-][\w-]{0,22}$/.test(each);
  const isPath = typeof path === "string" && path.length < MOST_PATH_BYTES && isPlainPath(path);
  const hasEntries = isEntry(entry) && Array.isArray(was) && was.length <= 16 && was.every(isEntry);
  if (isPath && hasEntries && (tree === "checkout" || tree === "home")) return change;
  throw new Error("it sent a file that has no place in its checkout");
}

function turnIntoLink(staged: string, size: number): void {
  if (size >= MOST_PATH_BYTES) throw new Error("it sent a link that leads nowhere");
  const target = readFileSync(staged);
  rmSync(staged);
  symlinkSync(target, staged);
}
