/** The two ways in which this machine runs git and its helpers. */

import { existsSync } from "node:fs";
import type { Frozen } from "../protocol/json.js";
import type { Bubblewrap } from "../sandbox/bubblewrap.js";
import { layersOf, type SandboxPaths } from "../sandbox/sandbox-paths.js";
import { inheritable } from "../system/environment.js";
import { assertSafeGitSettings } from "../system/git-settings.js";
import type { Environment } from "../system/home.js";
import { run } from "../system/run.js";
import type { WritablePlaces } from "../system/writable-places.js";
import { gitEnvironment, type Shell } from "../workspace/git.js";
import { checkoutRootOf } from "../workspace/repository.js";
import { type Container, clientEnvironment, containerCommand } from "./engines.js";

/** With a `container`, that stands in where bubblewrap does not work. */
export function confinedShell(
  { bubblewrap, places, container }: { bubblewrap: Bubblewrap; places: WritablePlaces; container?: Container },
  env: Environment,
  sandboxPaths: Frozen<SandboxPaths>,
): Shell {
  return {
    env,
    isConfined: true,
    async run({ argv, cwd, variables }, options) {
      const inFolder = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', cwd, ...argv];
      if (!container || (await bubblewrap.works(env)))
        return run(bubblewrap.offline({ env, sandboxPaths }, inFolder, variables), options);
      const layers = layersOf(sandboxPaths).filter(({ at }) => existsSync(at));
      // The later words name the clone, which only the container opens.
      const client = { argv: [container.engine], cwd: "/", env: clientEnvironment(container, inheritable(env)) };
      return run(
        { ...places.safeCommand(client), argv: containerCommand(container, layers, variables, inFolder) },
        options,
      );
    },
  };
}

/** Outside any sandbox. Git's settings in a folder are looked at before the first command there. */
export function openShell(places: WritablePlaces, env: Environment): Shell {
  const looks = new Map<string, Promise<void>>();
  return {
    env,
    isConfined: false,
    async run({ argv, cwd, variables }, options) {
      const outer = gitEnvironment(places.safeEnvironment(env));
      places.assertSafeProgram({ argv, cwd, env: outer });
      if (argv[0] !== "find" && !looks.has(cwd) && existsSync(cwd) && (places.hasGranted || places.holding(cwd))) {
        const top = checkoutRootOf(cwd) ?? cwd;
        looks.set(cwd, assertSafeGitSettings(places, { cwd: top, env: outer }));
      }
      await looks.get(cwd);
      return run({ argv, cwd, env: { ...outer, ...variables } }, options);
    },
  };
}
