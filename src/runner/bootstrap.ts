/** How acpmux's programs get to a runner that has nothing but Node. */

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { GREETING, type JobPlan } from "./job.js";

/**
 * It waits for one byte before it greets, since `kubectl` loses what is written before it has attached. It reads exactly
 * the parcel from the line, and no byte of what follows. The files are unpacked beside their place and
 * then moved there, since several jobs may start at once. A home that cannot be written gets no cache.
 */
const BOOTSTRAP =
  `const fs = require("fs"), { dirname } = require("path"), os = require("os"), [hash, size] = process.argv.slice(1);
let base = (process.env.XDG_CACHE_HOME || os.homedir() + "/.cache") + "/acpmux-runner";
try { fs.mkdirSync(base + "/programs", { recursive: true, mode: 448 }) } catch { base = fs.mkdtempSync(os.tmpdir() + "/acpmux-") }
const folder = base + "/programs/" + hash, has = fs.existsSync(folder), fresh = folder + "." + Math.random();
const read = (size) => {
  const bytes = Buffer.alloc(size);
  for (let at = 0; at < size; ) try { at += fs.readSync(0, bytes, at, size - at) || process.exit(1) } catch (error) { if (error.code != "EAGAIN") throw error }
  return bytes;
};
read(1);
fs.writeSync(1, "\\n${GREETING}" + +has + "\\n");
if (!has) {
  for (const [name, text] of Object.entries(JSON.parse(require("zlib").gunzipSync(read(+size))))) {
    fs.mkdirSync(dirname(fresh + "/" + name), { recursive: true });
    fs.writeFileSync(fresh + "/" + name, text);
  }
  try { fs.renameSync(fresh, folder) } catch { fs.rmSync(fresh, { recursive: true }) }
}
import(folder + "/dist/runner.js")`.replace(/\n */g, " ");

export interface Parcel {
  hash: string;
  bytes: Buffer;
}

export function readParcel(path: string): Parcel {
  const bytes = readFileSync(path);
  return { bytes, hash: createHash("sha256").update(bytes).digest("hex").slice(0, 24) };
}

/** The words that acpmux adds to a runner's command. */
export function startingWords(node: string, { hash, bytes }: Parcel, plan: JobPlan): string[] {
  return [node, "-e", BOOTSTRAP, hash, `${bytes.length}`, Buffer.from(JSON.stringify(plan)).toString("base64")];
}

/** The plan is a job's last argument. */
export function planIn(argv: string[]): JobPlan {
  return JSON.parse(Buffer.from(argv.at(-1) ?? "", "base64").toString());
}
