/** Which paths are a session's to edit. */

export interface Locations {
  /** Where each location really lies, links resolved; null where that cannot be told. */
  realPaths: (string | null)[];
  /** Real paths too. */
  folder: string;
  home: string;
  /** What every family declares. */
  settingsFiles: readonly string[];
}

export function staysInFolder({ realPaths, folder, home, settingsFiles }: Locations): boolean {
  // A session's own worktree lies in our home, and is the one part of it that it may edit.
  const ownWorktree = isWithin(folder, `${home}/worktrees`) && folder !== `${home}/worktrees`;
  const editable = (path: string | null) =>
    path !== null &&
    isWithin(path, folder) &&
    (ownWorktree || !isWithin(path, home)) &&
    !isSettings(asProject(folder) + path.slice(folder.length), settingsFiles);
  return realPaths.length > 0 && realPaths.every(editable);
}

/** A harness in an edits mode guards the settings below its folder, but not those that it is started in. */
export function leadsIntoSettings(place: string, settingsFiles: readonly string[]): boolean {
  return isSettings(asProject(`/${place}`), settingsFiles);
}

/** Harnesses keep checkouts under `.claude/worktrees` and the like; those hold a project, not settings. */
function asProject(folder: string): string {
  return folder.replace(/\/\.(?!git\/)\w+\/worktrees\/(?=[^/])/gi, "/");
}

function isSettings(path: string, settingsFiles: readonly string[]): boolean {
  // Lower case, because macOS's file system ignores case.
  const lower = `${path.toLowerCase()}/`;
  return [".git", ...settingsFiles].some((name) => lower.includes(`/${name.toLowerCase()}/`));
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
}
