/** What of the person's set-up goes along to a runner, where no file of this machine can be read and no key may go. */

import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { withStandIns } from "../meter/stand-ins.js";
import { isWithin } from "../protocol/paths.js";
import { isListed } from "../system/environment.js";
import { namesAPath } from "./package-managers/variables.js";
import { CERTIFICATE_VARIABLES } from "./plan.js";
import { isSystemPath } from "./system-files.js";

/** The folder in a sandbox's HOME that has the copies, each below its whole path. */
export const COPIES = ".acpmux-copies";

const NAMED_LIKE_A_SECRET =
  /(?:secret|token|passw(?:or)?d|credentials?|[_-]key|apikey|authorization)\\?["']?\s*[:=]\s*\\?["']?(?:Bearer |Basic )?([\w~+=.-][\w~+/=.-]{11,})/gi;
/** A stand-in, or the name of the variable that has the secret. */
const HARMLESS = /^(acpmux-stand-in-|[A-Z]+(_[A-Z]+)+$)/;
/** In a program, such a field is mostly followed by code. */
const SETTINGS_FILE = /(\.(jsonc?|toml|ya?ml|ini|conf|cfg|properties)|\/\.?env(\.\w+)?|\.env|\/\.\w+rc|\/credentials)$/;

/** The values of the fields and variables in a text that are named like secrets. */
export function secretFieldsIn(text: string): string[] {
  return [...text.matchAll(NAMED_LIKE_A_SECRET)]
    .map(([, value = ""]) => value)
    .filter((value) => !HARMLESS.test(value));
}

/** Puts stand-ins in the place of secrets, and remembers where it found any that the meter cannot put back. */
export class Customs {
  private readonly withheldIn = new Set<string>();
  private readonly localPaths = new Set<string>();

  /** `keys` are the model's. */
  constructor(private readonly keys: readonly string[]) {}

  /** `name` is the path of a file, or the name of a variable. */
  clear(name: string, text: string): string {
    const isVariable = !name.includes("/");
    const masked = withStandIns(text, this.keys);
    const isSettings = isVariable || (SETTINGS_FILE.test(name) && !name.includes("/node_modules/"));
    const found = isSettings ? secretFieldsIn(isVariable ? `${name}=${masked}` : masked) : [];
    if (found.length > 0) this.withheldIn.add(name);
    return withStandIns(masked, found);
  }

  /** The variables that `sandbox.env` has `chosen` keep their secrets. */
  clearVariables(env: Record<string, string>, chosen: readonly string[]): Record<string, string> {
    const kept: Record<string, string> = {};
    for (const [name, value] of Object.entries(env)) {
      if (namesAPath(name) || CERTIFICATE_VARIABLES.includes(name)) this.localPaths.add(name);
      else kept[name] = isListed(name, chosen) ? value : this.clear(name, value);
    }
    return kept;
  }

  /** For the warning at a session's start. */
  leftOut(): string[] {
    const line = (names: Set<string>, words: string) =>
      names.size > 0 ? [words.replace("%", () => [...names].join(", "))] : [];
    return [
      ...line(this.withheldIn, "what looks like a secret in % (none goes to a runner)"),
      ...line(this.localPaths, "% on a runner (it has none of this machine's paths)"),
    ];
  }

  /** A repository's `.git` stays here, as its remotes may hold a password. */
  copyInto(home: string, paths: string[]): void {
    const copy = (path: string, stat = lstatSync(path)): void => {
      const to = join(home, COPIES, path);
      mkdirSync(stat.isDirectory() ? to : dirname(to), { recursive: true });
      if (stat.isSymbolicLink()) symlinkSync(readlinkSync(path), to);
      if (stat.isDirectory()) for (const name of readdirSync(path)) if (name !== ".git") copy(join(path, name));
      if (stat.isFile())
        writeFileSync(to, this.clear(path, readFileSync(path, "latin1")), {
          encoding: "latin1",
          mode: stat.mode | 0o600,
        });
    };
    for (const path of outermost(paths)) copy(path, statSync(path));
  }
}

/** Those of the paths that a job must lead to their copies. */
export function copiedAmong(home: string, paths: string[]): string[] {
  return outermost(paths.filter((path) => existsSync(join(home, COPIES, path))));
}

function outermost(paths: string[]): string[] {
  const all = [...new Set(paths)].filter((path) => !isSystemPath(path));
  return all.filter((path) => !all.some((other) => other !== path && isWithin(path, other)));
}
