/**
 * Keeps a checkout and a HOME on this machine alike with a job's copies. In one exchange the job sends what it has changed,
 * and then gets what has changed here. Where both have changed a file, this machine's stands.
 *
 * The caller sees to it that nothing else works in the checkout meanwhile: a link that was put there between a look and a
 * write would lead the daemon out of it.
 */

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { LIMITS } from "../protocol/limits.js";
import { asText, changesSince, type Entries, FileTree, isPlainPath, note } from "../runner/file-tree.js";
import type { Frames } from "../runner/frames.js";
import type { TreeName } from "../runner/job.js";
import { COMMIT_ID, cargoOf, receivePack, sendPack, startOf, withholdTags } from "../runner/packs.js";
import { CACHES, refreshIndexes, Staging, sendChanges, touchedAmong } from "../runner/transfer.js";
import { ensureFile } from "../system/files.js";
import { type Git, outputOf } from "../workspace/git.js";

interface Side {
  tree: FileTree;
  /** What the job is known to have. */
  agreed: Entries;
}

/** `withheld` are the tags that the job does not get. */
type Sides = Record<TreeName, Side> & { withheld: string[] };

/** A stored format, so that the next daemon goes on with a job and no daemon holds a thousand lists of files. */
type Stored = Record<TreeName, { agreed: [string, string][]; known: [string, [string, string]][] }> & {
  withheld: string[];
};

/** No file has this entry, so one that is agreed to have it is sent at the next chance. */
const DISPUTED = "?";
const MOST_REPOSITORIES = 1000;

export class Mirror {
  /** `git` is a confined one, in the checkout. `folder` is the mirror's own. */
  constructor(
    private readonly roots: Record<TreeName, string>,
    private readonly git: Git,
    private readonly folder: string,
  ) {}

  get hasBegun(): boolean {
    return existsSync(this.file);
  }

  /** Gives a new job the commit that the checkout began at, less what its runner has cached. */
  async seed(frames: Frames): Promise<void> {
    const [start, offered] = await Promise.all([startOf(this.git), frames.receive()]);
    const cached = commitsAmong(offered);
    await frames.send({ start, isSparse: existsSync(join(this.roots.checkout, ".git/info/sparse-checkout")) });
    if (!start || cached.includes(start)) await frames.sendBytes([]);
    else outputOf(await sendPack(frames, this.git, [start], cached, false));
    const sides = { ...this.load(), withheld: start ? await withholdTags(this.git, start) : [] };
    for await (const pair of frames.receiveList<unknown[]>()) {
      const [path, entry] = [`${pair[0]}`.slice(0, 4096), `${pair[1]}`.slice(0, 64)];
      if (sides.checkout.agreed.set(path, entry).size > LIMITS.jobFiles) throw new Error("it listed too many files");
    }
    this.save(sides);
  }

  /** In a job's first exchange it has nothing to send. Resolves with whether both ends had changed a file. */
  async exchange(frames: Frames, isFirst: boolean): Promise<boolean> {
    const sides = this.load();
    await frames.send({ isFirst });
    if (!isFirst) await this.take(frames, sides);
    const isDisputed = [...sides.checkout.agreed].some(
      ([path, entry]) => entry === DISPUTED && !path.startsWith(".git/"),
    );
    const shared = new Map(await frames.receive<[string, unknown][]>());
    const sent = await this.give(frames, sides, (gitDir) => commitsAmong(shared.get(gitDir)));
    await frames.receive();
    for (const [{ agreed }, entries] of sent) for (const [path, entry] of entries) note(agreed, path, entry);
    this.save(sides);
    return isDisputed;
  }

  private async take(frames: Frames, sides: Sides): Promise<void> {
    const staging = new Staging(join(this.folder, "incoming"), LIMITS.jobBytes);
    try {
      const changes = await staging.receiveChanges(frames);
      let repositories = 0;
      for await (const { gitDir, format } of frames.receiveList<{ gitDir: string; format: string }>()) {
        if (!isPlainPath(gitDir) || ++repositories > MOST_REPOSITORIES) throw new Error("it named no repository");
        sides.checkout.tree.makeFolder(`${gitDir}/objects`);
        const objects = join(this.roots.checkout, asText(gitDir), "objects");
        await receivePack(
          staging.counted(frames.receiveBytes()),
          this.git,
          objects,
          format === "sha256" ? format : "sha1",
        );
      }
      const arrived: Entries = new Map();
      for (const { tree: name, path, entry, was, staged } of changes) {
        const { tree, agreed } = sides[name];
        const now = await tree.entryAt(path);
        const isTaken = now !== entry && was.includes(now);
        if (isTaken) tree.put(path, entry, staged);
        if (isTaken && name === "checkout") arrived.set(path, entry);
        note(agreed, path, isTaken || now === entry ? entry : DISPUTED);
      }
      await refreshIndexes(this.git, sides.checkout.tree, arrived);
      if (changes.length > 0) this.save(sides);
    } finally {
      staging.clear();
    }
  }

  private async give(frames: Frames, sides: Sides, sharedIn: (gitDir: string) => string[]): Promise<[Side, Entries][]> {
    const sent: [Side, Entries][] = [];
    const touched: string[] = [];
    for (const name of ["checkout", "home"] as const) {
      const { tree, agreed } = sides[name];
      const staying = name === "home" ? CACHES : sides.withheld.map((tag) => `.git/${tag}`);
      const scan = await tree.scan((folder) => (folder === `${tree.root}/` ? staying : []));
      const changes = changesSince(agreed, scan);
      sent.push([sides[name], await sendChanges(frames, [name, tree], changes)]);
      if (name === "checkout") touched.push(...touchedAmong(scan.gitDirs, changes));
    }
    await frames.send(null);
    for (const gitDir of touched) await this.giveObjects(frames, gitDir, sharedIn(gitDir), sides.withheld);
    await frames.send(null);
    return sent;
  }

  private async giveObjects(frames: Frames, gitDir: string, shared: string[], withheld: string[]): Promise<void> {
    const git = this.git.with({ GIT_DIR: asText(gitDir) });
    // A repository that an agent has put inside its checkout may be broken, and must not keep the session from going on.
    const isEssential = gitDir === ".git";
    const start = shared.length > 0 ? undefined : await startOf(git).catch(() => undefined);
    const cargo = await cargoOf(git, shared, start, isEssential ? withheld : []).catch((error) =>
      isEssential ? Promise.reject(error) : { commits: [], roots: [] },
    );
    await frames.send({ gitDir, ...cargo });
    const finished = await sendPack(frames, git, cargo.commits, shared);
    if (isEssential) outputOf(finished);
  }

  private get file(): string {
    return join(this.folder, "mirror.json");
  }

  private load(): Sides {
    const stored: Partial<Stored> = this.hasBegun ? JSON.parse(readFileSync(this.file, "utf8")) : {};
    const sideOf = (name: TreeName): Side => ({
      tree: new FileTree(this.roots[name], new Map(stored[name]?.known)),
      agreed: new Map(stored[name]?.agreed),
    });
    return { checkout: sideOf("checkout"), home: sideOf("home"), withheld: stored.withheld ?? [] };
  }

  private save({ checkout, home, withheld }: Sides): void {
    const listed = ({ tree, agreed }: Side) => ({ agreed: [...agreed], known: [...tree.known] });
    const stored: Stored = { checkout: listed(checkout), home: listed(home), withheld };
    ensureFile(this.file, JSON.stringify(stored));
  }
}

function commitsAmong(list: unknown): string[] {
  return Array.isArray(list) ? list.filter((each) => typeof each === "string" && COMMIT_ID.test(each)) : [];
}
