import { inheritable } from "../system/environment.js";
import type { Environment } from "../system/home.js";

/** The environment for git: the given one, without what would point git at another repository. */
export function gitEnvironment(env: Environment): Record<string, string> {
  return inheritable(env, ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"]);
}
