import { AcpmuxError } from "../../protocol/errors.js";
import type { Result } from "../../protocol/methods/index.js";
import { differenceOfFiles } from "../../workspace/diff.js";
import { checkoutRootOf } from "../../workspace/repository.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import { originAt } from "./making.js";
import { markFilesIn } from "./marks.js";

/** Where HEAD was at a time, which is `$1` in seconds and `$2` in words. Before the first commit that is the empty tree, and without a log it is HEAD. */
const HEAD_AT = `git rev-parse --git-dir >/dev/null
first=$(git log -g --date=unix --format='%gd %gs' HEAD -- 2>/dev/null | tail -1 | sed -n 's/^[^{]*{\\([0-9]*\\)} commit (initial).*/\\1/p')
[ "\${first:-0}" -le "$1" ] && { git rev-parse --verify --quiet "HEAD@{$2}" || git rev-parse --verify --quiet HEAD; } ||
  git hash-object -t tree /dev/null`;

/** What has changed, by anyone's hand, in the checkout that a session without a worktree works in. */
export async function folderDiff(
  services: Uses<"catalog" | "machine" | "sessions" | "worktrees">,
  session: Session,
  options: { paths?: string[]; withPatch: boolean },
): Promise<Result<"_acpmux/diff">> {
  const { name, record, environment } = session;
  const { git } = originAt(services, record.cwd, environment);
  const base = await git
    .script(HEAD_AT, [`${Math.floor(record.createdAt / 1000)}`, new Date(record.createdAt).toUTCString()])
    .catch(() => {
      throw new AcpmuxError(
        "worktree.none",
        `${name} works in ${record.cwd}, where git finds no repository to compare.`,
      );
    });
  const { files, ...rest } = await differenceOfFiles(git, base, options);
  const marked = await markFilesIn(services, session, checkoutRootOf(record.cwd) ?? record.cwd, files);
  return { ...rest, base, files: marked, inFolder: true };
}
