import { closeSync, existsSync, readdirSync, readFileSync } from "node:fs";

let isDone = false;

/** A shell or an editor can leave one open in all that it starts, and in a sandbox it would be a way out. */
export function closeInheritedDescriptors(): void {
  const CLOSE_ON_EXEC = 0o2000000;
  if (isDone) return;
  isDone = true;
  for (const descriptor of readdirSync("/proc/self/fd").map(Number)) {
    const path = `/proc/self/fdinfo/${descriptor}`;
    const flags = descriptor > 2 && existsSync(path) && /flags:\s*(\d+)/.exec(readFileSync(path, "utf8"))?.[1];
    if (flags && !(Number.parseInt(flags, 8) & CLOSE_ON_EXEC)) closeSync(descriptor);
  }
}
