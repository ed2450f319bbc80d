/** Finds what must be readable for the programs on a PATH to run. */

import { accessSync, constants, existsSync, readdirSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { isWithin } from "../protocol/paths.js";
import { findProgram } from "../system/programs.js";
import { checkoutRootOf } from "../workspace/repository.js";
import { isSystemPath } from "./system-files.js";

/** Version managers, by their folder in the user's home, with what else their programs read there. */
const MANAGERS: Record<string, string[]> = {
  ".pyenv": [],
  ".rbenv": [],
  ".volta": [],
  ".sdkman": [],
  ".asdf": [".tool-versions"],
  ".cargo/bin": [".rustup"],
  ".local/share/mise": [".local/bin/mise", ".tool-versions"],
  ".local/share/uv/tools": [".local/share/uv/python"],
};

/** The parts of an installation that its programs need. Whatever else lies beside them, such as `etc/npmrc`, stays out. */
const PARTS =
  /^(s?bin|lib(32|64|exec)?|include|share|conf|boot|jmods|jre|release|ssl|conda-meta|pyvenv\.cfg|pkg|src|api|VERSION|go\.env|init\.d|[\w]+-(conda|pc|unknown)-linux.*)$/;
/** Of those, the ones that only Go's own tree is given. Elsewhere they would be somebody's sources. */
const GO_PARTS = /^(pkg|src|api)$/;
/** One of these tells an installed toolchain from a folder of a project's scripts. */
const TOOLCHAIN_MARKS = ["conda-meta", "pyvenv.cfg", "release", "go.env", "include/node", "Cellar"];

export interface Finder {
  userHome: string;
  /** False for a path that holds a home, and for one that a sandbox can write: that could be swapped for a link. */
  mayShow(path: string): boolean;
}

export function toolchainsOn(searchPath: string, finder: Finder): string[] {
  const folders = searchPath
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && isUsable(folder, finder) && !isInAProject(folder, finder));
  return [...new Set(folders)].flatMap((folder) => {
    const links = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink());
    const targets = links
      .flatMap(({ name }) => findProgram(name, { PATH: folder }, "/") ?? [])
      .map((link) => resolve(realpathSync(folder), readlinkSync(link)));
    return [
      ...spellingsOf(folder).flatMap((each) => installationOf(each, finder)),
      ...targets.flatMap((target) => filesOfProgram(target, finder)),
    ];
  });
}

/** A program or a script, with the packages and libraries around it. */
export function filesOfProgram(path: string, finder: Finder): string[] {
  if (!finder.mayShow(path) || !statSync(path, { throwIfNoEntry: false })?.isFile()) return [];
  return spellingsOf(path).flatMap((file) => {
    if (isSystemPath(file) || !finder.mayShow(file)) return [];
    const packages = /^.*?\/node_modules(?=\/)/.exec(file)?.[0];
    if (packages) return [packages];
    return basename(dirname(file)) === "bin" ? [file, ...installationOf(dirname(file), finder)] : [file];
  });
}

/** The package that a script belongs to, if it belongs to one. */
export function packageAround(path: string, finder: Finder): string[] {
  const folder = dirname(path);
  if (!finder.mayShow(folder) || isSystemPath(folder)) return [];
  return ["package.json", "pyproject.toml"].some((name) => existsSync(join(folder, name)))
    ? [folder]
    : packageAround(folder, finder);
}

/** Whether a folder of the PATH belongs to a git checkout, and is no toolchain. A home of dotfiles does not count. */
export function isInAProject(folder: string, { userHome }: Finder): boolean {
  const top = checkoutRootOf(folder);
  const isManaged = Object.keys(MANAGERS).some((name) => isWithin(folder, join(userHome, name)));
  const isToolchain = isManaged || TOOLCHAIN_MARKS.some((mark) => existsSync(join(dirname(folder), mark)));
  return top !== undefined && !isWithin(userHome, top) && !isToolchain && !isSystemPath(folder);
}

function isUsable(folder: string, finder: Finder): boolean {
  try {
    accessSync(folder, constants.R_OK);
    const isSystem = isSystemPath(folder) && isSystemPath(realpathSync(folder)) && folder !== "/usr/local/bin";
    return !isSystem && statSync(folder).isDirectory() && spellingsOf(folder).every(finder.mayShow);
  } catch {
    return false;
  }
}

function spellingsOf(path: string): string[] {
  return [...new Set([resolve(path), realpathSync(path)])];
}

/** What a folder of programs belongs to. Where that is a project, or holds much else, it is the folder alone. */
function installationOf(folder: string, { userHome, mayShow }: Finder): string[] {
  const manager = Object.entries(MANAGERS).find(([name]) => isWithin(folder, join(userHome, name)));
  if (manager) return manager.flat().map((name) => join(userHome, name));
  if (isSystemPath(folder) || !mayShow(folder)) return [];
  const prefix = dirname(folder);
  const has = (name: string) => existsSync(join(prefix, name));
  if (basename(prefix) === "node_modules") return [prefix];
  if (prefix === join(userHome, ".local")) return [folder, join(prefix, "lib")];
  const isInstallation = basename(folder) === "bin" && (has("lib") || has("libexec")) && mayShow(prefix);
  if (!isInstallation || isInAProject(folder, { userHome, mayShow })) return [folder];
  // Homebrew's programs are links into its own tree, which holds no one's files.
  if (has("Cellar")) return [prefix];
  const parts = readdirSync(prefix).filter((name) => PARTS.test(name) && (has("go.env") || !GO_PARTS.test(name)));
  return parts.map((name) => join(prefix, name));
}
