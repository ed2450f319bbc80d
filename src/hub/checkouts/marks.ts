import { join } from "node:path";
import { RUNS_CODE, runsCode } from "../../authority/paths.js";
import { isWithin } from "../../protocol/paths.js";
import type { ChangedFile } from "../../protocol/rows.js";
import type { Checkout } from "../../workspace/checkout.js";
import { pathsOf } from "../../workspace/diff.js";
import { projectOfGitDir } from "../../workspace/repository.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";

export function markFiles(
  services: Uses<"catalog" | "machine">,
  session: Session,
  { worktree }: Checkout,
  files: ChangedFile[] | Promise<ChangedFile[]>,
): Promise<ChangedFile[]> {
  return markFilesIn(services, session, projectOfGitDir(worktree.gitDir), files);
}

/**
 * Marks the files that will run by themselves once they are in the person's checkout. Besides the usual names, those
 * are the files that git's settings there include or run, and those that a link of such a name leads to.
 */
export async function markFilesIn(
  { catalog, machine }: Uses<"catalog" | "machine">,
  session: Session,
  project: string,
  files: ChangedFile[] | Promise<ChangedFile[]>,
): Promise<ChangedFile[]> {
  const settingsFiles = catalog.ofAllFamilies("settingsFiles");
  const [changed, named] = await Promise.all([
    files,
    machine.protectedPaths(project, [], [...RUNS_CODE, ...settingsFiles], session.environment),
  ]);
  const inProject = named?.filter((path) => isWithin(path, project));
  const runs = (path: string) =>
    runsCode(path, settingsFiles) || (inProject?.some((each) => isWithin(join(project, path), each)) ?? true);
  return changed.map((file) => (pathsOf([file]).some(runs) ? { ...file, runsCode: true } : file));
}
