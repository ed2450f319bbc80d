/** Package managers in a sandbox: the person's registries without their tokens, the proxy, and the team's cache. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import { isListed } from "../../system/environment.js";
import { ownProgram } from "../../system/programs.js";
import { proxyEnvironment } from "../plan.js";
import type { Provision, ProvisionContext } from "../provision.js";
import { cargoFiles } from "./cargo.js";
import { gitFiles } from "./git.js";
import { goFiles } from "./go.js";
import { JAVA_PROXY_OPTIONS, javaFiles, trustStoreOptions } from "./java.js";
import { javascriptFiles } from "./javascript.js";
import { miseFiles } from "./mise.js";
import { PersonsSettings } from "./persons-settings.js";
import { pythonFiles } from "./python.js";
import { cacheVariables, linksInto } from "./team-cache.js";
import { carriedVariables } from "./variables.js";

/** A HOME without this file was made by release 0.2.0, whose sandboxes are not shown the paths that variables name. */
const MARK = ".acpmux-packages";
const NO_UPDATE_CHECKS = {
  npm_config_update_notifier: "false",
  pnpm_config_update_notifier: "false",
  NO_UPDATE_NOTIFIER: "1",
  COREPACK_DEFAULT_TO_LATEST: "0",
  PIP_DISABLE_PIP_VERSION_CHECK: "1",
  MISE_DISABLE_UPDATE_WARNING: "1",
};
/** From 3.9 on, Maven can lock a repository that several processes fill. */
const MAVEN_LOCKS = "-Daether.syncContext.named.factory=file-lock -Daether.syncContext.named.nameMapper=file-gav";

export function packageProvision({ env, cache, variables }: ProvisionContext): Provision {
  const person = new PersonsSettings(env);
  const sources = [javascriptFiles, pythonFiles, cargoFiles, goFiles, javaFiles, gitFiles, miseFiles];
  const files = Object.assign({ [MARK]: "" }, ...sources.map((filesOf) => filesOf(person, cache)));
  // The variables are set at each launch. Here they only add to what is read and what is left out.
  carriedVariables(person, true, (name) => isListed(name, variables));
  trustStoreOptions(person);
  if (existsSync(person.locate(".netrc"))) person.dropCredential("~/.netrc");
  return { files, links: linksInto(cache), read: [...person.read], leftOut: [...person.leftOut] };
}

/** The variables that every process in a sandbox gets for them. One that `variables` lets in keeps what it holds. */
export function packageVariables({
  env,
  home,
  cache,
  variables = [],
}: Pick<ProvisionContext, "env" | "home" | "cache"> & { variables?: readonly string[] }): Record<string, string> {
  const person = new PersonsSettings(env);
  const isShownPaths = existsSync(join(home, MARK));
  const passed = (name: string) => isListed(name, variables);
  const options = (name: string, ...ours: string[]) => ({
    [name]: [passed(name) && env[name], ...ours].filter(Boolean).join(" "),
  });
  return {
    ...carriedVariables(person, isShownPaths, passed),
    ...proxyEnvironment(),
    ...cacheVariables(cache),
    ...NO_UPDATE_CHECKS,
    ...options("JAVA_TOOL_OPTIONS", JAVA_PROXY_OPTIONS, ...(isShownPaths ? trustStoreOptions(person) : [])),
    ...options("MAVEN_OPTS", MAVEN_LOCKS),
    ...options("NODE_OPTIONS", `--require ${JSON.stringify(ownProgram("fetch-proxy"))}`),
  };
}
