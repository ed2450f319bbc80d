import { createHash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { ensureFile, entriesOf, removeFolder } from "../system/files.js";
import { type Git, pipe } from "./git.js";

/**
 * acpmux's own git objects for one repository: snapshots, checkpoints, and the merges that are tried. Only acpmux writes them, and the
 * person's `.git` gains none until it is published.
 *
 * Git runs with the repository's own refs and settings, and only its objects are redirected here. Each snapshot is one
 * pack that needs no other, so an old one is dropped by deleting a file.
 */
export class ObjectStore {
  readonly objects: string;
  private readonly folder: string;

  constructor(
    stores: string,
    private readonly gitDir: string,
  ) {
    this.folder = join(stores, createHash("sha256").update(gitDir).digest("hex").slice(0, 16));
    this.objects = join(this.folder, "objects");
  }

  /** The same git, reading this store too and writing only to it. */
  through(repository: Git): Git {
    mkdirSync(join(this.objects, "pack"), { recursive: true, mode: 0o700 });
    ensureFile(join(this.objects, "info/alternates"), `${this.gitDir}/objects\n`);
    return repository.with({ GIT_OBJECT_DIRECTORY: this.objects });
  }

  /** The path for a new pack of that checkout's. */
  newPack(owner: string): string {
    return join(this.objects, "pack", `${owner}.${randomUUID()}.pack`);
  }

  dropPacks(owner: string, kept: string[] = []): void {
    const folder = join(this.objects, "pack");
    const isKept = (name: string) => kept.some((pack) => join(folder, name).startsWith(pack.replace(/pack$/, "")));
    // Sorted, an index goes before its pack, so git never finds one without the other.
    for (const name of existsSync(folder) ? readdirSync(folder).sort() : [])
      if (name.startsWith(`${owner}.`) && !isKept(name)) rmSync(join(folder, name), { force: true });
  }

  /** A checkpoint is a pack too. It lies apart from the objects, so that git here neither reads nor slows for it. */
  checkpointPath(owner: string, pack = ""): string {
    return join(this.folder, "checkpoints", owner, pack);
  }

  /** The name for a new checkpoint of that checkout's. */
  newCheckpoint(owner: string): string {
    mkdirSync(this.checkpointPath(owner), { recursive: true, mode: 0o700 });
    return `${randomUUID()}.pack`;
  }

  dropCheckpoints(owner: string, kept: string[] = []): void {
    const folder = this.checkpointPath(owner);
    const dropped = kept.length > 0 ? entriesOf(folder).filter((path) => !kept.includes(basename(path))) : [folder];
    for (const path of dropped) rmSync(path, { force: true, recursive: true });
  }

  remove(): Promise<void> {
    return removeFolder(this.folder);
  }
}

/** Copies what only the store has of these commits to a repository that has, or borrows, the person's objects. */
export async function copyCommits(store: Git, to: Git, commits: string[], known: string): Promise<void> {
  const pack = ["git", "pack-objects", "--quiet", "--revs", "--local", "--missing=allow-any", "--window=0", "--stdout"];
  await pipe(
    { git: store, argv: pack, input: `${[...commits, `^${known}`].join("\n")}\n` },
    { git: to, argv: ["git", "unpack-objects", "-q"] },
  );
}
