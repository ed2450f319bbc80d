/** A job's copy of a session's checkout and HOME. `machine/mirror.ts` is the other end, and says what is exchanged. */

import { once } from "node:events";
import { appendFileSync, existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { asText, changesSince, type Entries, type Entry, FileTree, KINDS, note } from "../runner/file-tree.js";
import type { Frames } from "../runner/frames.js";
import type { TreeName } from "../runner/job.js";
import {
  type Cargo,
  cargoOf,
  formatOf,
  IN_SCRATCH_REPOSITORY,
  receivePack,
  sendPack,
  stillIn,
} from "../runner/packs.js";
import { CACHES, refreshIndexes, type StagedChange, Staging, sendChanges, touchedAmong } from "../runner/transfer.js";
import { ensureFile } from "../system/files.js";
import { run } from "../system/run.js";
import { Git, outputOf } from "../workspace/git.js";
import { CACHED_OBJECTS, commitsIn, seedIn } from "./object-cache.js";

/** The agent's version of a file that acpmux changed at the same moment. */
const SET_ASIDE = ".before-acpmux";
const OFFERS_REMEMBERED = 15;

interface Side {
  tree: FileTree;
  /** What both ends are known to have. */
  agreed: Entries;
  /** What was sent home since, with no word yet that it arrived. */
  offered: Map<string, Entry[]>;
}

export class Replica {
  private readonly sides: Record<TreeName, Side>;
  private readonly git: Git;
  /** For each repository, the commits that both ends have. */
  private readonly shared = new Map<string, string[]>();
  private readonly borrowed: string[];

  constructor(
    private readonly place: string,
    roots: Record<TreeName, string>,
  ) {
    for (const root of Object.values(roots)) mkdirSync(root, { recursive: true });
    const sideAt = (root: string): Side => ({ tree: new FileTree(root), agreed: new Map(), offered: new Map() });
    this.sides = { checkout: sideAt(roots.checkout), home: sideAt(roots.home) };
    this.borrowed = [seedIn(place), CACHED_OBJECTS].filter((path) => path !== CACHED_OBJECTS || existsSync(path));
    const env = { PATH: process.env.PATH ?? "", HOME: roots.home };
    this.git = new Git(roots.checkout, {
      ...{ env, isConfined: true },
      run: ({ argv, cwd, variables }, options) => run({ argv, cwd, env: { ...env, ...variables } }, options),
    });
  }

  /** Takes the commit that the session began at, and checks it out, so that only what differs from it has to come. */
  async seed(frames: Frames): Promise<void> {
    const { tree, agreed } = this.sides.checkout;
    await frames.send(commitsIn(CACHED_OBJECTS));
    const { start, isSparse } = await frames.receive<{ start?: string; isSparse: boolean }>();
    const seed = seedIn(this.place);
    ensureFile(join(seed, "info/alternates"), this.borrowed.slice(1).join("\n"));
    await receivePack(frames.receiveBytes(), this.git, seed, formatOf(start));
    const script = `${IN_SCRATCH_REPOSITORY}; git --work-tree=. read-tree --reset -u "$3"`;
    const isWhole =
      start && !isSparse && (await this.git.script(script, [seed, formatOf(start), start]).catch(() => {})) === "";
    if (process.send) {
      process.send(isWhole ? start : false);
      await once(process, "message");
      process.disconnect();
    }
    for (const [path, entry] of (await tree.scan(() => [])).entries) {
      agreed.set(path, entry);
      await frames.send([path, entry]);
    }
    if (start) this.share(".git", { commits: [start], roots: [start] });
    await frames.send(null);
  }

  async exchange(frames: Frames): Promise<void> {
    const { isFirst } = await frames.receive<{ isFirst: boolean }>();
    if (!isFirst) await this.forgetPruned();
    const offer = isFirst ? undefined : await this.offer(frames);
    await frames.send([...this.shared].map(([gitDir, commits]) => [gitDir, commits.concat(offer?.get(gitDir) ?? [])]));
    const staging = new Staging(join(this.place, "incoming"));
    const changes = await staging.receiveChanges(frames);
    for (const [gitDir, commits] of offer ?? []) this.share(gitDir, { commits, roots: [] });
    for await (const { gitDir, ...cargo } of frames.receiveList<Cargo & { gitDir: string }>()) {
      const objects = join(this.git.folder, asText(gitDir), "objects");
      mkdirSync(objects, { recursive: true });
      await receivePack(frames.receiveBytes(), this.git, objects, formatOf(cargo.commits[0] ?? this.anyCommit(gitDir)));
      this.share(gitDir, cargo);
    }
    await this.take(changes);
    staging.clear();
    await frames.send(true);
  }

  /** What `git gc` has deleted here must be sent again, if a rewind or a sync needs it. */
  private async forgetPruned(): Promise<void> {
    for (const [gitDir, commits] of this.shared) {
      const kept = await stillIn(this.git.with({ GIT_DIR: asText(gitDir) }), commits).catch(() => []);
      if (kept.length > 0) this.shared.set(gitDir, kept);
      else this.shared.delete(gitDir);
    }
  }

  /** The files go first, so that the packs hold whatever those name. Resolves with the commits in the packs. */
  private async offer(frames: Frames): Promise<Map<string, string[]>> {
    const touched: string[] = [];
    for (const name of ["checkout", "home"] as const) {
      const { tree, agreed, offered } = this.sides[name];
      const scan = await tree.scan((folder) =>
        name === "checkout" ? this.ignoredIn(folder) : folder === `${tree.root}/` ? CACHES : [],
      );
      const changes = changesSince(agreed, scan);
      for (const path of offered.keys()) changes.set(path, await tree.entryAt(path));
      const wasAt = (path: string) => [agreed.get(path) ?? KINDS.nothing, ...(offered.get(path) ?? [])];
      for (const [path, entry] of await sendChanges(frames, [name, tree], changes, wasAt))
        offered.set(path, [...(offered.get(path) ?? []), entry].slice(-OFFERS_REMEMBERED));
      if (name === "checkout") touched.push(...touchedAmong(scan.gitDirs, changes));
    }
    await frames.send(null);
    const packed = new Map<string, string[]>();
    for (const gitDir of touched) {
      const git = this.git.with({ GIT_DIR: asText(gitDir) });
      const shared = this.shared.get(gitDir) ?? [];
      const { commits } = await cargoOf(git, shared).catch((error) =>
        // A repository that the agent has put inside its checkout is no part of its work.
        shared.length > 0 ? Promise.reject(error) : { commits: [] },
      );
      await frames.send({ gitDir, format: formatOf(commits[0] ?? shared[0]) });
      const finished = await sendPack(frames, git, commits, shared);
      if (shared.length > 0) outputOf(finished);
      packed.set(gitDir, commits);
    }
    await frames.send(null);
    return packed;
  }

  private async take(changes: StagedChange[]): Promise<void> {
    const arrived: Entries = new Map();
    for (const { tree: name, path, entry, staged } of changes) {
      const { tree, agreed, offered } = this.sides[name];
      const now = await tree.entryAt(path);
      const isAgentsEdit = now !== (agreed.get(path) ?? KINDS.nothing) && now !== entry && now.length > 1;
      if (isAgentsEdit && name === "checkout" && !/(^|\/)\.git\//.test(path)) tree.setAside(path, SET_ASIDE);
      tree.put(path, entry, staged);
      note(agreed, path, entry);
      offered.delete(path);
      if (name === "checkout") arrived.set(path, entry);
    }
    for (const { agreed, offered } of Object.values(this.sides)) {
      for (const [path, entries] of offered) note(agreed, path, entries.at(-1) ?? KINDS.nothing);
      offered.clear();
    }
    await refreshIndexes(this.git, this.sides.checkout.tree, arrived);
  }

  private share(gitDir: string, { commits, roots }: Cargo): void {
    const folder = join(this.git.folder, asText(gitDir));
    if (gitDir === ".git") ensureFile(join(folder, "objects/info/alternates"), `${this.borrowed.join("\n")}\n`);
    if (roots.length > 0) appendFileSync(join(folder, "shallow"), `${roots.join("\n")}\n`);
    this.shared.set(gitDir, [...(this.shared.get(gitDir) ?? []), ...commits]);
  }

  private anyCommit(gitDir: string): string | undefined {
    return this.shared.get(gitDir)?.[0];
  }

  /** What git ignores can be made again, and stays here. */
  private async ignoredIn(folder: string): Promise<string[]> {
    const flags = ["--porcelain", "-z", "--ignored=matching", "--untracked-files=all", "--ignore-submodules=all"];
    const { stdout } = await this.git.in(folder).attempt("status", "--no-renames", ...flags);
    const lines = stdout.toString("latin1").split("\0");
    return lines.filter((line) => line.startsWith("!! ")).map((line) => line.slice(3).replace(/\/$/, ""));
  }
}
