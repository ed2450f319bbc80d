// The container image that holds Claude and Codex. Its first build takes minutes, so install.mjs starts it once.
import { realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { startPodman } from "../../support/engines/index.mjs";

const HARNESSES = resolve(import.meta.dirname, "../../../.cache/harness-home/harnesses");
const PROGRAMS = { claude: "claude-agent-acp", codex: "codex-acp" };
const NOBODY = 65534;

/** Podman, for the user that a daemon with sandboxes runs as. */
export async function startPodmanWithHarnesses() {
  const folderOf = (name) => realpathSync(join(HARNESSES, name));
  const podman = await startPodman({ uid: process.getuid() || NOBODY, folders: Object.keys(PROGRAMS).map(folderOf) });
  const harnesses = Object.entries(PROGRAMS).map(([name, program]) => [
    name,
    { argv: [join(folderOf(name), "node_modules/.bin", program)] },
  ]);
  return { ...podman, runner: { ...podman.runner, harnesses: Object.fromEntries(harnesses) } };
}
