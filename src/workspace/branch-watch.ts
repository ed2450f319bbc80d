import { type FSWatcher, readFileSync, statSync, watch } from "node:fs";
import { join } from "node:path";

/** Notices that a branch may have moved, from git's own files. It runs no git, and has no timer to wake an idle daemon. */
export class BranchWatch {
  private readonly watchers: FSWatcher[] = [];
  private stamp: string | undefined;

  constructor(
    private readonly gitDir: string,
    private readonly branch: string,
    private readonly onChange: () => void,
  ) {}

  /** Whether the branch's files have changed since the last call. The first call says that they have. */
  hasChanged(): boolean {
    this.listen();
    const before = this.stamp;
    this.stamp = this.currentStamp();
    return this.stamp !== before;
  }

  close(): void {
    for (const watcher of this.watchers.splice(0)) watcher.close();
  }

  /** Git deletes a folder of refs that it has emptied, so each folder on the way is watched, and anew after an event. */
  private listen(): void {
    if (this.watchers.length > 0) return;
    const changed = () => {
      this.close();
      this.onChange();
    };
    const steps = this.branch.split("/");
    const places = steps.map((name, depth) => ({ folder: join("refs/heads", ...steps.slice(0, depth)), name }));
    for (const { folder, name } of [...places, { folder: "reftable", name: "tables.list" }]) {
      const onEvent = (_kind: string, file: string | null) =>
        [name, `${name}.lock`].includes(file ?? name) && changed();
      try {
        this.watchers.push(watch(join(this.gitDir, folder), { persistent: false }, onEvent).on("error", changed));
      } catch {
        // The folder is not there, or the system has no watch to spare. `hasChanged` still tells.
      }
    }
  }

  /** A branch is a file of its own, or else a line of packed-refs, or an entry in a reftable. */
  private currentStamp(): string {
    const read = (file: string) => orNothing(() => readFileSync(join(this.gitDir, file), "utf8"));
    const packed = () => {
      const { ino, mtimeMs } = statSync(join(this.gitDir, "packed-refs"));
      return `${ino} ${mtimeMs}`;
    };
    return read(`refs/heads/${this.branch}`) || read("reftable/tables.list") || orNothing(packed);
  }
}

function orNothing(look: () => string): string {
  try {
    return look();
  } catch {
    return "";
  }
}
