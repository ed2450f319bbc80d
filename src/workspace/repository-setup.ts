/** How a repository's owner has set it up, so that a clone of it can be set up the same way. */

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { userHomeOf } from "../system/home.js";
import type { Git } from "./git.js";

export interface RepositorySetup {
  objectFormat: string;
  /** The settings that decide what a file becomes on its way in and out of git. */
  conversions: Record<string, string>;
  /** The names of the clean filters, without Git LFS. */
  filters: string[];
  /** The rules that are kept outside the project's own files. */
  attributes: string;
  ignored: string;
  /** The patterns of a sparse checkout. */
  sparse?: { patterns: string; isCone: boolean };
  /** The remote that a partial clone fetches missing objects from. */
  promisor?: string;
  signs: boolean;
  /** `core.hooksPath`, which may be relative to a checkout. */
  hooks?: string;
}

const CONVERSION =
  /^(filter\..+|merge\..+\.driver|core\.(autocrlf|eol|safecrlf|symlinks|filemode|ignorecase|precomposeunicode))$/;

export async function setupOf(repository: Git, gitDir: string): Promise<RepositorySetup> {
  const listed = await repository.run("config", "--null", "--list");
  const entries = [...listed.matchAll(/([^\n\0]+)(?:\n([^\0]*))?\0/g)].map(
    ([, key = "", value = "true"]) => [key, value] as const,
  );
  // The last `core.hooksPath` is acpmux's own, which turns the hooks off.
  const all = new Map(
    entries.toSpliced(
      entries.findLastIndex(([key]) => key === "core.hookspath"),
      1,
    ),
  );
  const isOn = (key: string) => /^(true|yes|on|1)$/i.test(all.get(key) ?? "");
  const namesIn = (pattern: RegExp) => [
    ...new Set([...all].flatMap(([key, value]) => (value && pattern.exec(key)?.[1]) || [])),
  ];
  const userHome = userHomeOf(repository.env);
  const rules = (key: string, usual: string, own: string) => {
    const everywhere = join(repository.env.XDG_CONFIG_HOME || join(userHome, ".config"), "git", usual);
    return [all.get(key)?.replace(/^~(?=\/)/, userHome) ?? everywhere, join(gitDir, "info", own)]
      .map(contentOf)
      .join("\n");
  };
  const conversions = Object.fromEntries([...all].filter(([key]) => CONVERSION.test(key)));
  const filters = namesIn(/^filter\.(.+)\.(?:clean|process)$/).filter((name) => name !== "lfs");
  for (const name of filters) {
    // Git passes over a filter that fails unless it is required, and the file would then be stored as it is.
    conversions[`filter.${name}.required`] = "true";
    conversions[`filter.${name}.smudge`] ||= "cat";
  }
  return {
    objectFormat: all.get("extensions.objectformat") ?? "sha1",
    ...{ conversions, filters },
    attributes: rules("core.attributesfile", "attributes", "attributes"),
    ignored: rules("core.excludesfile", "ignore", "exclude"),
    sparse: isOn("core.sparsecheckout")
      ? { patterns: contentOf(join(gitDir, "info/sparse-checkout")), isCone: isOn("core.sparsecheckoutcone") }
      : undefined,
    promisor:
      all.get("extensions.partialclone") ??
      namesIn(/^remote\.(.+)\.promisor$/).find((name) => isOn(`remote.${name}.promisor`)),
    hooks: all.get("core.hookspath")?.replace(/^~(?=\/)/, userHome),
    signs: isOn("commit.gpgsign"),
  };
}

/** The settings of a clone. One of a partial clone must know that objects may be missing, though it cannot fetch them. */
export function cloneSettings({ conversions, promisor }: RepositorySetup): Record<string, string> {
  return { ...conversions, ...(promisor && { "remote.not-fetched.promisor": "true" }) };
}

function contentOf(file: string): string {
  return existsSync(file) ? readFileSync(file, "utf8") : "";
}
