/** Git runs the programs that its settings name. Outside a sandbox, no sandbox may have had a say in either. */

import { existsSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { userHomeOf } from "./home.js";
import { findProgram } from "./programs.js";
import { type Invocation, run } from "./run.js";
import { pathsIn, type WritablePlaces } from "./writable-places.js";

export interface GitSetting {
  key: string;
  value: string;
  /** The file that holds it, if one does. */
  file?: string;
}

const NAMES_A_PROGRAM =
  /^(filter\..*\.(clean|smudge|process)|merge\..*\.driver|diff\..*(textconv|command|external)|core\.fsmonitor|gpg\..*(program|command)|core\.(.*command|askpass|gitproxy|pager)|credential\..*helper|remote\..*pack|lfs\..*\.(path|clean|smudge))$/;
const LIST_MS = 2000;

/** Every setting that git has in `cwd`, the top of a checkout or a `.git`. Listing them runs none. Null if git does not answer. */
export async function gitSettings({ cwd, env }: Omit<Invocation, "argv">): Promise<GitSetting[] | null> {
  const argv = ["git", "config", "--null", "--show-origin", "--list"];
  const { code, stdout } = await run({ argv, cwd, env }, { timeoutMs: LIST_MS });
  if (code !== 0) return null;
  return [...stdout.toString().matchAll(/([^\0]*)\0([^\n\0]*)\n?([^\0]*)\0/g)].map(
    ([, origin = "", key = "", value = ""]) => ({
      key,
      value,
      file: origin.startsWith("file:") ? resolve(cwd, origin.slice("file:".length)) : undefined,
    }),
  );
}

/** The file that a setting includes, whether or not that exists. */
export function includedBy({ key, value, file }: GitSetting, userHome: string): string | undefined {
  if (!/^include(if\..*)?\.path$/.test(key)) return undefined;
  return resolve(dirname(file ?? "/"), value.replace(/^~(?=\/)/, userHome));
}

/** The programs and scripts that a setting has git run. */
export function programsOf({ key, value }: GitSetting, { cwd, env }: Omit<Invocation, "argv">): string[] {
  if (!NAMES_A_PROGRAM.test(key)) return [];
  const words = value.split(/[\s"'!;|&]+/).filter(Boolean);
  return [
    findProgram(words[0] ?? "", env, cwd) ?? [],
    pathsIn(value, userHomeOf(env)),
    words.map((word) => resolve(cwd, word)).filter((path) => existsSync(path) && statSync(path).isFile()),
  ].flat();
}

export async function assertSafeGitSettings(places: WritablePlaces, where: Omit<Invocation, "argv">): Promise<void> {
  const { cwd, env } = where;
  const settings = await gitSettings(where);
  if (!settings) throw new Error(`git cannot read its settings in ${cwd}`);
  for (const setting of settings) {
    for (const path of [setting.file, includedBy(setting, userHomeOf(env))])
      if (path) places.assertUntouched(path, "Git's settings file");
    for (const path of programsOf(setting, where)) places.assertUntouched(path, `The program of git's ${setting.key},`);
  }
}
