import type { ChangedFile, Weakening } from "../../protocol/rows.js";
import type { Checkout } from "../../workspace/checkout.js";
import { readProjectFile } from "../../workspace/project-file.js";
import { projectOfGitDir } from "../../workspace/repository.js";
import type { Snapshot } from "../../workspace/snapshot.js";
import { weakenedBy } from "../../workspace/weakened.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import { originAt } from "./making.js";

/** What each session's work weakens before it has landed. One snapshot is looked at only once. */
export class Weakenings {
  private readonly known = new WeakMap<Session, { key: string; weakened: Weakening[] }>();

  constructor(private readonly services: Uses<"machine" | "sessions" | "worktrees">) {}

  async of(
    session: Session,
    { store, repository, worktree }: Checkout,
    { base, commit }: Pick<Snapshot, "base" | "commit">,
    files: ChangedFile[],
  ): Promise<Weakening[] | undefined> {
    if (files.length === 0) return undefined;
    const key = `${base} ${commit}`;
    let known = this.known.get(session);
    if (known?.key !== key) {
      const top = projectOfGitDir(worktree.gitDir);
      const folder = originAt(this.services, top, {}).git.shell.isConfined ? undefined : top;
      // A project file that cannot be read must not hide a deleted test. The land says what is wrong with it.
      const project = await readProjectFile(repository, base, folder).catch(() => ({}));
      known = { key, weakened: await weakenedBy(store, { from: base, to: commit, files }, project) };
      this.known.set(session, known);
    }
    return known.weakened.length > 0 ? known.weakened : undefined;
  }
}
