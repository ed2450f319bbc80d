/** The places that sandboxes can write, and how acpmux keeps from running or obeying what is in them. */

import { existsSync, lstatSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { AcpmuxError } from "../protocol/errors.js";
import { isWithin } from "../protocol/paths.js";
import { ensureFile } from "./files.js";
import type { Environment, Home } from "./home.js";
import { resolveHome, userHomeOf } from "./home.js";
import { findProgram, SYSTEM_PATH } from "./programs.js";
import type { Invocation } from "./run.js";

/** A real path, without the parts of it that are mounted read-only. A stored format. */
export interface Place {
  root: string;
  except?: readonly string[];
  /** Set for a harness's settings file that changed while a sandbox worked in that folder. */
  configuresHarnessIn?: string;
}

/** The programs that acpmux, git and a harness's first line look for on the PATH. */
const TOOLS = ["git", "git-lfs", "gh", "gpg", "less", "node", "npm", "sh", "ssh", "ssh-keygen", "tar"];
const MOST_LINKS = 40;

/**
 * What a sandbox has written stays when the sandbox is gone, so a place is listed until the person trusts it again. The
 * list is a file and not a table, because commands consult it without the daemon.
 */
export class WritablePlaces {
  /** The folders of the home in which sandboxes live. */
  private readonly own: Place[];
  private readonly file: string;
  private granted: Place[];
  private environments = new WeakMap<Environment, Record<string, string>>();

  constructor(home: Home) {
    const dir = existsSync(home.dir) ? realpathSync(home.dir) : home.dir;
    this.own = ["sandboxes", "worktrees/.sandboxed", "checks/sandboxed"].map((name) => ({ root: join(dir, name) }));
    this.file = join(dir, "writable.json");
    this.granted = existsSync(this.file) ? JSON.parse(readFileSync(this.file, "utf8")) : [];
  }

  /** Whether any place outside the home is listed. */
  get hasGranted(): boolean {
    return this.granted.length > 0;
  }

  /** Throws if the list cannot be saved, and the sandbox must then not run. */
  add(places: Place[]): void {
    const all = new Map([...this.granted, ...places].map((place) => [JSON.stringify(place), place]));
    if (all.size > this.granted.length) this.save([...all.values()]);
  }

  /** `inUse` are the places that sandboxes can still write. */
  trust(folder: string, inUse: Place[]): void {
    const isThatFolder = ({ root, configuresHarnessIn }: Place) => (configuresHarnessIn ?? root) === folder;
    if (this.granted.some(isThatFolder))
      this.save([...this.granted.filter((place) => !isThatFolder(place)), ...inUse.filter(isThatFolder)]);
  }

  /** The place that an absolute path lies in, or leads through by a link. */
  holding(path: string): string | undefined {
    const stops = stopsOnTheWayTo(path);
    const holds = ({ root, except = [] }: Place) =>
      stops.some((stop) => isWithin(stop, root) && !except.some((kept) => isWithin(stop, kept)));
    return [...this.own, ...this.granted].find(holds)?.root;
  }

  /** `what` begins the sentence of the refusal. */
  assertUntouched(path: string, what: string): void {
    const place = this.holding(path);
    if (!place) return;
    throw new AcpmuxError(
      "sandbox.confined",
      `${what} ${path} is in ${place}, which a sandbox can write or could, so it is not used outside one. Move it. Or ` +
        `remove that sandbox's session, look at what it left, and run \`acpmux trust add ${place}\`.`,
    );
  }

  /** A harness obeys the settings of the folder that it starts in, and of those around it. */
  assertHarnessMayStartIn(cwd: string): void {
    const isNear = (folder: string) => isWithin(cwd, folder) || isWithin(folder, cwd);
    const found = this.granted.find(
      ({ root, configuresHarnessIn }) => configuresHarnessIn && isNear(configuresHarnessIn) && existsSync(root),
    );
    if (!found) return;
    throw new AcpmuxError(
      "sandbox.confined",
      `${found.root} changed while a sandbox could write it, and a harness outside would obey it. Read it, and then ` +
        `run \`acpmux trust add ${found.configuresHarnessIn}\`.`,
    );
  }

  /** The environment for a program outside a sandbox: without any variable, or part of a list, that leads to such a place. */
  safeEnvironment(env: Environment): Record<string, string> {
    const known = this.environments.get(env);
    if (known) return known;
    const safe = withoutPaths(env, (path) => this.holding(path) !== undefined);
    // A link that leads nowhere counts too, since a sandbox could make its file while a script is running.
    const offersNoWrittenTool = (folder: string) =>
      isAbsolute(folder) &&
      !(this.hasGranted && TOOLS.some((name) => linkAt(join(folder, name)) && this.holding(join(folder, name))));
    // An empty or relative entry stands for the folder that the program runs in, which may be any.
    if (env.PATH !== undefined)
      safe.PATH = safe.PATH?.split(delimiter).filter(offersNoWrittenTool).join(delimiter) || SYSTEM_PATH;
    // With granted places, a link that the person makes later can change the answer.
    if (!this.hasGranted) this.environments.set(env, safe);
    return safe;
  }

  /** For a command whose environment is safe already. */
  assertSafeProgram({ argv: [name = ""], cwd, env }: Invocation): void {
    const program = findProgram(name, env, cwd);
    if (program) this.assertUntouched(program, "The program");
  }

  /** The same command, fit to run outside a sandbox. Throws if a sandbox could have written its program or its script. */
  safeCommand({ argv, cwd, env }: Invocation): Invocation {
    const command = { argv, cwd, env: this.safeEnvironment(env) };
    for (const word of argv.filter(isAbsolute)) this.assertUntouched(word, "The file");
    this.assertSafeProgram(command);
    return command;
  }

  private save(granted: Place[]): void {
    ensureFile(this.file, JSON.stringify(granted));
    this.granted = granted;
    this.environments = new WeakMap();
  }
}

/** For a program of the person's that a command or the daemon starts: the environment, made safe for this home. */
export function outsideSandboxes(env: Environment): Record<string, string> {
  return new WritablePlaces(resolveHome()).safeEnvironment(env);
}

/** The variables, without those that name a path that `isBarred`. A list such as PATH loses only those entries. */
export function withoutPaths(env: Environment, isBarred: (path: string) => boolean): Record<string, string> {
  const namesOne = (text: string) => text.includes("/") && pathsIn(text, userHomeOf(env)).some(isBarred);
  const kept = Object.entries(env).flatMap(([name, value]) => {
    if (value === undefined) return [];
    const isList = /(PATH|_DIRS|LIB)$/.test(name);
    const parts = (isList ? value.split(delimiter) : [value]).filter((part) => !namesOne(part));
    return parts.length > 0 ? [[name, parts.join(delimiter)]] : [];
  });
  return Object.fromEntries(kept);
}

/** The absolute paths that a text may stand for: the whole of it, or a word in it. */
export function pathsIn(text: string, userHome: string): string[] {
  const words = new Set([text, ...text.split(/["']/), ...text.split(/[\s"'=:;,!|&()]+/)]);
  return [...words].map((word) => word.replace(/^(~|\$HOME|\$\{HOME\})(?=\/)/, userHome)).filter(isAbsolute);
}

/** Each link that is followed on the way to a path, and where the way ends. Whoever can write one decides what is found. */
export function stopsOnTheWayTo(path: string): string[] {
  const stops: string[] = [];
  const ahead = path.split("/").reverse();
  let here = "/";
  for (let name = ahead.pop(); name !== undefined && stops.length < MOST_LINKS; name = ahead.pop()) {
    const next = join(here, name);
    const target = linkAt(next);
    if (target !== undefined) stops.push(next);
    ahead.push(...(target?.split("/").reverse() ?? []));
    here = target === undefined ? next : isAbsolute(target) ? "/" : dirname(next);
  }
  return [...stops, here];
}

function linkAt(path: string): string | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined;
  } catch {
    // What cannot be looked at cannot be followed either.
    return undefined;
  }
}
