/** Which paths are a session's to edit. */

import { isWithin } from "../protocol/paths.js";

/** Every path here is a real one, with its links resolved. */
export interface PathContext {
  folder: string;
  /** acpmux's home, and the user's. */
  home: string;
  userHome: string;
  /** What every family declares. */
  settingsFiles: readonly string[];
  /** Where protected names near the folder really lead, with git's hooks and config. Null if that cannot be told. */
  protectedTargets(): readonly string[] | null;
}

/** One file that a request touches. `real` is null where it cannot be told. */
export interface Location {
  written: string;
  real: string | null;
}

/** The names of files and folders that make some other program run code, without anyone asking for it. */
export const RUNS_CODE = [
  ".git",
  ".husky",
  ".envrc",
  ".vscode/tasks.json",
  ".vscode/settings.json",
  ".acpmux.json",
  ".worktreeinclude",
];

/** Besides those, the files that builds, installs, tests and CI take their commands from. */
const BUILD_FILES =
  /(^|\/)(package\.json|\.npmrc|\.yarnrc.*|\.pnpmfile\.cjs|(GNU)?makefile|justfile|dockerfile.*|setup\.py|pyproject\.toml|conftest\.py|build\.(rs|gradle.*)|(Gem|Rake)file|\.git(attributes|modules)|\.lfsconfig|\.gitlab-ci\.yml|\.pre-commit-config\.yaml|\.?mise\.toml|[^/]*\.config\.[cm]?[jt]s|\.(github\/(workflows|actions)|githooks|devcontainer|cargo|ci)\/.*)$/i;

/** And the settings of git and of the tools that manage its hooks. */
const HOOK_FILES =
  /(^|\/)(.*\.gitconfig|\.?lefthook[^/]*|\.overcommit\.yml|\.huskyrc.*|\.?simple-git-hooks\..*|\.lintstagedrc.*|\.pre-commit-config\.yml|prek\.toml|hk\.pkl|captainhook\.json|grumphp\.ya?ml|\.(lefthook[^/]*|git[-_]hooks|hooks|cargo-husky)\/.*)$/i;

/** For a path in a diff: whether a reviewer should read it as a program that will run by itself. */
export function runsCode(path: string, settingsFiles: readonly string[]): boolean {
  return isSettings(`/${path}`, settingsFiles) || BUILD_FILES.test(path) || HOOK_FILES.test(path);
}

export function liesInFolder({ real }: Location, { folder }: PathContext): boolean {
  return real !== null && isWithin(real, folder);
}

/** Whether an edit to it could run code or change what is asked. Only the person, or a rule that names it, allows one. */
export function isProtected({ written, real }: Location, around: PathContext): boolean {
  if (real === null) return true;
  const { folder, home, userHome, settingsFiles } = around;
  const inProject = (path: string) => (isWithin(path, folder) ? asProject(folder) + path.slice(folder.length) : path);
  if ([written, real].some((path) => isSettings(inProject(path), settingsFiles))) return true;
  // A session's own worktree lies in our home, and is the one part of it that it may edit.
  const inOwnWorktree = isWithin(real, folder) && folder.startsWith(`${home}/worktrees/`);
  if (isWithin(real, home) && !inOwnWorktree) return true;
  // The shell, git and ssh all read hidden files in the user's home. A project that is kept in one is not that.
  const hidden = `${userHome}/.`;
  if (real.startsWith(hidden) && !(folder.startsWith(hidden) && isWithin(real, folder))) return true;
  return around.protectedTargets()?.some((target) => isWithin(real, target)) ?? true;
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
  return [...RUNS_CODE, ...settingsFiles].some((name) => lower.includes(`/${name.toLowerCase()}/`));
}
