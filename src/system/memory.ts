import { existsSync, readFileSync } from "node:fs";
import { freemem } from "node:os";
import { join } from "node:path";

const MiB = 1024 * 1024;
const CGROUP = "/sys/fs/cgroup";

/** In MiB, within the machine's memory and any cgroup's limit. Undefined where the system does not say. */
export function freeMemory(): number | undefined {
  // macOS counts as free only what it has not found a use for.
  if (process.platform !== "linux") return undefined;
  return (
    Math.min(
      freemem(),
      process.constrainedMemory() ? process.availableMemory() + reclaimable() : Number.POSITIVE_INFINITY,
    ) / MiB
  );
}

/** A cgroup's usage includes cached files, which give way when memory is needed. */
function reclaimable(): number {
  const own = /^0::(.*)$/m.exec(readFileSync("/proc/self/cgroup", "utf8"))?.[1] ?? "";
  const stat = [join(CGROUP, own), join(CGROUP, "memory")]
    .map((folder) => join(folder, "memory.stat"))
    .find((path) => existsSync(path));
  const cached = stat ? readFileSync(stat, "utf8").matchAll(/^(?:in)?active_file (\d+)$/gm) : [];
  return [...cached].reduce((sum, [, bytes]) => sum + Number(bytes), 0);
}
