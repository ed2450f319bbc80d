/** Points package managers at the one cache of their team. */

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Cargo and Gradle have no setting for the cache alone, so these paths in a HOME are links to it. */
const LINKED_FOLDERS = {
  ".cargo/registry": "cargo-registry",
  ".cargo/git": "cargo-git",
  // Gradle hands over the lock on its index by loopback, which sandboxes do not share. So only the files are common.
  ".gradle/caches/modules-2/files-2.1": "gradle-files",
  ".gradle/wrapper": "gradle-wrapper",
};
const LINKED_LOCKS = { ".cargo/.package-cache": "cargo.lock", ".cargo/.package-cache-mutate": "cargo-mutate.lock" };

/** A sandbox may have planted links in the cache. So each target is made right at its top, by a call that follows none. */
export function linksInto(cache: string): Record<string, string> {
  const make = (names: Record<string, string>, create: (path: string) => void) =>
    Object.entries(names).map(([link, name]) => {
      try {
        create(join(cache, name));
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
      }
      return [link, join(cache, name)];
    });
  return Object.fromEntries([
    ...make(LINKED_FOLDERS, (path) => mkdirSync(path)),
    ...make(LINKED_LOCKS, (path) => writeFileSync(path, "", { flag: "wx" })),
  ]);
}

export function cacheVariables(cache: string): Record<string, string> {
  return {
    npm_config_cache: join(cache, "npm"),
    pnpm_config_store_dir: join(cache, "pnpm-store"),
    pnpm_config_cache_dir: join(cache, "pnpm"),
    COREPACK_HOME: join(cache, "corepack"),
    BUN_INSTALL_CACHE_DIR: join(cache, "bun"),
    PIP_CACHE_DIR: join(cache, "pip"),
    POETRY_CACHE_DIR: join(cache, "poetry"),
    UV_CACHE_DIR: join(cache, "uv"),
    // The cache is another mount than the checkout, so uv's hard links would fail with a warning.
    UV_LINK_MODE: "copy",
    GOMODCACHE: join(cache, "go"),
  };
}
