import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";

const cache = resolve(import.meta.dirname, "../.cache");

/** A Node that is new enough for acpx: this one, or the one that `.ci/run` installs. */
export function newerNode() {
  if (Number.parseInt(process.versions.node, 10) >= 22) return process.execPath;
  const installed = join(cache, "node-lts/bin/node");
  if (existsSync(installed)) return installed;
  throw new Error("acpx needs Node 22 or later. Use one, or install one in .cache/node-lts as .ci/run does.");
}

/** Installs acpx apart from the project's dependencies, and returns its program. */
export function installAcpx() {
  const prefix = join(cache, "acpx");
  const program = join(prefix, "node_modules/.bin/acpx");
  const args = ["install", "--prefix", prefix, "--ignore-scripts", "--no-audit", "--loglevel=error", "acpx@0.19.1"];
  if (!existsSync(program)) execFileSync("npm", args);
  return program;
}
