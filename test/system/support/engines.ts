import { join, resolve } from "node:path";
import { onTestFinished } from "vitest";
import { ENGINES } from "../../support/engines/index.mjs";

const SUPPORT = resolve(import.meta.dirname, "../../support");

/** An engine that is closed when the test ends. A container has the shell agent in its image. */
export async function startEngine(name, options = {}) {
  const engine = await ENGINES[name]({ folders: [SUPPORT], ...options });
  onTestFinished(() => engine.close());
  const inImage = { harnesses: { shell: { argv: ["node", join(SUPPORT, "shell-agent.mjs")] } } };
  return { ...engine, runner: { ...engine.runner, ...(name === "podman" && inImage) } };
}
