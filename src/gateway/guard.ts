import { lstatSync, readlinkSync, renameSync, symlinkSync, watch } from "node:fs";
import { dirname } from "node:path";

/**
 * A mount cannot keep a file from being created, or a link from being replaced. So such paths are watched, and
 * whatever appears there is moved aside at once. Returns the function that looks once more.
 */
export function guard(paths: string[]): () => void {
  const stateOf = (path: string) => {
    const stat = lstatSync(path, { throwIfNoEntry: false });
    return stat && { link: stat.isSymbolicLink() ? readlinkSync(path) : undefined };
  };
  const atStart = paths.map((path) => ({ path, link: stateOf(path)?.link }));
  const look = () => {
    for (const { path, link } of atStart) {
      try {
        const now = stateOf(path);
        if (now && (link === undefined || now.link !== link)) renameSync(path, `${path}.from-sandbox-${Date.now()}`);
        if (link !== undefined && now?.link !== link) symlinkSync(link, path);
      } catch {
        // The path changed meanwhile, which brings another look.
      }
    }
  };
  for (const folder of new Set(paths.map(dirname))) watch(folder, look);
  return look;
}
