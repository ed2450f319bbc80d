/** A check must test its own checkout, so nothing in its environment may lead into another. */

import { existsSync, readFileSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join, relative } from "node:path";
import { isWithin } from "../protocol/paths.js";
import { entriesOf } from "../system/files.js";
import { userHomeOf } from "../system/home.js";
import { stopsOnTheWayTo, withoutPaths } from "../system/writable-places.js";

export interface CheckEnvironment {
  env: Record<string, string>;
  /** The folders that were taken off the PATH. */
  leftOut: string[];
}

/**
 * `checkouts` are all those of the project. A folder of the PATH that lies in one stands for the same folder of `own`,
 * where a setup may make it.
 */
export function environmentForCheck(given: Record<string, string>, own: string, checkouts: string[]): CheckEnvironment {
  const userHome = userHomeOf(given);
  // A repository of dotfiles holds the whole home, and with it every toolchain.
  const others = checkouts
    .filter((root) => root !== own && !isWithin(userHome, root))
    .sort((one, other) => other.length - one.length);
  const checkoutOf = (path: string) =>
    isWithin(path, own) ? undefined : others.find((root) => stopsOnTheWayTo(path).some((stop) => isWithin(stop, root)));
  const importsAnother = (prefix: string) => editableInstallsIn(prefix).some((path) => checkoutOf(path));
  const folders = (given.PATH ?? "").split(delimiter).filter(isAbsolute);
  const leftOut = folders.filter(
    (folder) => checkoutOf(folder) || pythonsBehind(folder, userHome).some(importsAnother),
  );
  const env = withoutPaths(given, (path) => Boolean(checkoutOf(path)) || leftOut.includes(join(path, "bin")));
  const path = folders.flatMap((folder) => {
    const root = others.find((each) => isWithin(folder, each) && !isWithin(folder, own));
    return root ? join(own, relative(root, folder)) : leftOut.includes(folder) ? [] : folder;
  });
  if (given.PATH !== undefined) env.PATH = path.join(delimiter);
  if (importsAnother(join(userHome, ".local"))) env.PYTHONNOUSERSITE = "1";
  return { env, leftOut };
}

/** The installations of Python that a folder of the PATH leads to: a virtual environment's, conda's or pyenv's. */
function pythonsBehind(folder: string, userHome: string): string[] {
  const prefix = dirname(folder);
  if (basename(folder) === "shims") return entriesOf(join(prefix, "versions"));
  return ["/", "/usr", "/usr/local", join(userHome, ".local")].includes(prefix) ? [] : [prefix];
}

/** Where the packages lie that `pip install -e` has put in an installation. */
function editableInstallsIn(prefix: string): string[] {
  return entriesOf(join(prefix, "lib"))
    .filter((folder) => basename(folder).startsWith("python"))
    .flatMap((folder) => entriesOf(join(folder, "site-packages")))
    .filter((file) => /(\.pth|\.egg-link|\/_+editable_[^/]*\.py)$/.test(file) && existsSync(file))
    .flatMap((file) =>
      readFileSync(file, "utf8")
        .split(/['"\r\n]/)
        .filter(isAbsolute),
    );
}
