/** The person's variables that say where registries, certificates and toolchains are. */

import { GO_SETTINGS } from "./go.js";
import { NPM_SETTINGS } from "./javascript.js";
import type { PersonsSettings, Shape } from "./persons-settings.js";
import { PIP_SETTINGS } from "./python.js";

const SETTINGS = [
  `p?npm_config_(${NPM_SETTINGS})`,
  "YARN_(REGISTRY|NPM_REGISTRY_SERVER|UNSAFE_HTTP_WHITELIST)|COREPACK_NPM_REGISTRY",
  `PIP_(${PIP_SETTINGS})`,
  "UV_(INDEX|DEFAULT_INDEX|(EXTRA_)?INDEX_URL|FIND_LINKS|INDEX_STRATEGY|INSECURE_HOST|NATIVE_TLS|SYSTEM_CERTS)",
  "CARGO_(REGISTRIES_\\w+_(INDEX|PROTOCOL)|REGISTRY_DEFAULT|NET_(RETRY|OFFLINE|GIT_FETCH_WITH_CLI))",
  GO_SETTINGS,
  "RUSTUP_(TOOLCHAIN|DIST_SERVER)|(PYENV|RBENV)_VERSION",
].join("|");
const PATHS = [
  "p?npm_config_cafile|YARN_(HTTPS_)?CA_FILE_PATH|PIP_CERT|CARGO_HTTP_CAINFO|CURL_CA_BUNDLE|GIT_SSL_CA(INFO|PATH)",
  "(JAVA|JDK|GRAALVM|MAVEN|M2|GRADLE|KOTLIN|ANDROID|RUSTUP|VOLTA)_HOME|GOROOT",
  "(PYENV|RBENV|DOTNET|ANDROID_SDK)_ROOT|(ASDF|MISE)_DATA_DIR|UV_PYTHON_INSTALL_DIR",
].join("|");
/** Only a dropped credential of these programs is named: the rest of the environment is not theirs. */
const OF_A_MANAGER = /^(p?npm_config_|NPM_TOKEN|NODE_AUTH_TOKEN|YARN_|COREPACK_|PIP_|UV_|CARGO_)/i;

export function namesAPath(variable: string): boolean {
  return new RegExp(`^(?:${PATHS})$`, "i").test(variable);
}

/** `withPaths` is false for a sandbox that was never shown them. `passed` says which come in whole anyway. */
export function carriedVariables(
  person: PersonsSettings,
  withPaths: boolean,
  passed: (name: string) => boolean,
): Record<string, string> {
  const shape: Shape = withPaths ? { [SETTINGS]: "text", [PATHS]: "path" } : { [SETTINGS]: "text" };
  const known = new RegExp(`^(?:${SETTINGS}|${PATHS})$`, "i");
  const carried = Object.entries(person.env)
    .filter(([name]) => known.test(name) || OF_A_MANAGER.test(name))
    .flatMap(([name, value]) => {
      const isWhole = passed(name) && !namesAPath(name);
      return isWhole ? [] : Object.entries(person.take(name, { [name]: value }, shape));
    });
  return Object.fromEntries(carried.map(([name, value]) => [name, `${value}`]));
}
