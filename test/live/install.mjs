// Installs each pinned harness into a cache, with the product's own `harness install`, and builds the image that holds two.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { startPodmanWithHarnesses } from "./support/harness-image.mjs";

const root = resolve(import.meta.dirname, "../..");
const home = join(root, ".cache", "harness-home");

function acpmux(...args) {
  const env = { ...process.env, ACPMUX_HOME: home, ACPMUX_SOCKET: "", ACPMUX_SESSION_ID: "", ACPMUX_SESSION_TOKEN: "" };
  return execFileSync(process.execPath, [join(root, "dist", "acpmux.js"), ...args], {
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
}

function isInstalled({ name, source, package: pinned }) {
  const manifest = join(home, "harnesses", name, "node_modules", pinned.replace(/@[^@]+$/, ""), "package.json");
  return (
    source === "installed" && existsSync(manifest) && pinned.endsWith(`@${JSON.parse(readFileSync(manifest)).version}`)
  );
}

try {
  for (const harness of JSON.parse(acpmux("harness", "ls", "--json")).harnesses) {
    if (harness.package && !isInstalled(harness)) acpmux("harness", "install", harness.name);
  }
} finally {
  acpmux("daemon", "stop");
}

const podman = await startPodmanWithHarnesses();
await podman.close();
