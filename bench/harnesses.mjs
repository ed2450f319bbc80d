/** The real harnesses, from the cache that the live tests keep. */
import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join, resolve } from "node:path";

const CHECKOUT = resolve(import.meta.dirname, "..");
export const HARNESSES = join(CHECKOUT, ".cache/harness-home/harnesses");

export function installHarnesses() {
  execFileSync(process.execPath, [join(CHECKOUT, "test/live/install.mjs")]);
}

export function linkHarnesses({ home }) {
  symlinkSync(HARNESSES, join(home, "harnesses"));
}
