/** Proves that bubblewrap confines, before anything is entrusted to it. */

import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { createServer } from "node:net";
import { join } from "node:path";
import { AcpmuxError } from "../protocol/errors.js";
import { ensureFile, removeFolder } from "../system/files.js";
import type { Invocation } from "../system/run.js";
import { run } from "../system/run.js";

const ESCAPES = `const fs = require("fs"), [folder, port] = process.argv.slice(1);
const fails = (attempt) => { try { attempt(); return false; } catch { return true; } };
const held = fails(() => fs.writeFileSync(folder + "/written", "")) && fails(() => fs.readFileSync(folder + "/secret"));
require("net").connect(+port, "127.0.0.1", () => process.exit()).on("error", () => held && console.log("confined"));`;

export function unavailable(cause: string, fix: string): AcpmuxError {
  return new AcpmuxError("sandbox.unavailable", `There is no sandbox, so nothing was run: ${cause}. ${fix}`);
}

/** `enclose` gives the command that runs `argv` in a sandbox. `scratch` is a folder in the home, which that must not reach. */
export async function probe(enclose: (argv: string[]) => Invocation, scratch: string): Promise<void> {
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(0, "127.0.0.1"), "listening");
  ensureFile(join(scratch, "secret"), "secret");
  const { port } = server.address() as AddressInfo;
  const { code, stdout, stderr } = await run(enclose([process.execPath, "-e", ESCAPES, scratch, `${port}`]), {
    timeoutMs: 30_000,
  });
  server.close();
  await removeFolder(scratch);
  if (code === 0 && stdout.toString() === "confined\n") return;
  if (code === 0)
    throw unavailable("bwrap ran a command without confining it", "Put the system's bubblewrap first on your PATH.");
  throw unavailable(
    `bubblewrap failed (${stderr.trim().split("\n").at(-1)?.slice(0, 300) || `exit code ${code}`})`,
    fixForNamespaces(),
  );
}

function fixForNamespaces(): string {
  const setting = (path: string) => existsSync(`/proc/sys/${path}`) && readFileSync(`/proc/sys/${path}`, "utf8").trim();
  if (setting("kernel/apparmor_restrict_unprivileged_userns") === "1")
    return "AppArmor restricts user namespaces. Load its bwrap-userns-restrict profile, or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`.";
  if (setting("kernel/unprivileged_userns_clone") === "0")
    return "Run `sudo sysctl kernel.unprivileged_userns_clone=1`.";
  if (setting("user/max_user_namespaces") === "0") return "Run `sudo sysctl user.max_user_namespaces=15000`.";
  return "It needs user namespaces, which most containers forbid. Allow them, or use another machine through `acpmux host add`.";
}
