/** Turns a command into one that runs in a sandbox. */

import { randomUUID } from "node:crypto";
import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import type { Frozen } from "../protocol/json.js";
import { isWithin } from "../protocol/paths.js";
import { clock } from "../system/clock.js";
import { inheritable } from "../system/environment.js";
import type { Environment, Home } from "../system/home.js";
import { userHomeOf } from "../system/home.js";
import { findProgram, ownProgram } from "../system/programs.js";
import type { Invocation } from "../system/run.js";
import type { WritablePlaces } from "../system/writable-places.js";
import { realLocation } from "../workspace/folders.js";
import { closeInheritedDescriptors } from "./descriptors.js";
import type { Layer } from "./plan.js";
import { bubblewrapArguments, CERTIFICATE_VARIABLES, innerEnvironment } from "./plan.js";
import { probe, unavailable } from "./probe.js";
import { copyPublicEtc } from "./public-etc.js";
import type { SandboxPaths } from "./sandbox-paths.js";
import { layersOf } from "./sandbox-paths.js";
import { isSystemPath, systemContents } from "./system-files.js";
import type { Finder } from "./toolchains.js";
import { filesOfProgram, isInAProject, packageAround, toolchainsOn } from "./toolchains.js";

export interface Confinement {
  /** The environment outside, whose PATH and HOME say what the user has. */
  env: Environment;
  sandboxPaths?: Frozen<SandboxPaths>;
  /** The sandbox's HOME. */
  home: string;
  /** Where the files that are made for it go. */
  filesIn: string;
  /** A folder in our home that it may read. */
  ownFiles?: string;
  programs?: string[];
  read?: string[];
  write?: readonly string[];
  more?: Layer[];
  detours?: Record<string, string>;
}

/** A package that is installed on the system is whole in the sandboxes that start this long after. */
const ETC_FRESH_MS = 30_000;

export class Bubblewrap {
  private etcCopiedAt = Number.NEGATIVE_INFINITY;
  private readonly probes = new Map<string, Promise<void>>();

  constructor(
    private readonly home: Home,
    private readonly places: WritablePlaces,
    /** What config.json lets every sandbox read. */
    private readonly configured: () => string[],
  ) {}

  /** Rejects with `sandbox.unavailable`. Only success is remembered, so a fix counts at once. */
  async assertWorks(env: Environment): Promise<void> {
    const program = this.programIn(env);
    const enclose = (argv: string[]) => this.offline({ env }, argv, {});
    const probed = this.probes.get(program) ?? probe(enclose, join(this.home.dir, "launch", `probe-${randomUUID()}`));
    this.probes.set(program, probed);
    await probed.catch((error) => {
      this.probes.delete(program);
      throw error;
    });
  }

  works(env: Environment): Promise<boolean> {
    return this.assertWorks(env).then(
      () => true,
      () => false,
    );
  }

  /** For git: a sandbox with no network, no secrets and an empty home. */
  offline(
    { env, sandboxPaths }: Pick<Confinement, "env" | "sandboxPaths">,
    argv: string[],
    variables: Record<string, string>,
  ): Invocation {
    const prefix = this.prefix({ env, sandboxPaths, home: "/tmp", filesIn: join(this.home.dir, "launch", "etc") }, "/");
    closeInheritedDescriptors();
    // The shell is bubblewrap's parent, so that the daemon's death does not stop git half way.
    const command = ["/bin/sh", "-c", '"$@"; exit $?', "sh", ...prefix, ...argv];
    return { argv: command, cwd: "/", env: { ...innerEnvironment(inheritable(env), [], "/tmp"), ...variables } };
  }

  /** Bubblewrap and its arguments, which the command follows. */
  prefix(confinement: Confinement, cwd: string): string[] {
    const { env, sandboxPaths, home, filesIn, detours, write = [] } = confinement;
    const system = systemContents(this.publicEtc(), filesIn, home);
    const sockets = [dirname(this.home.socket), `/tmp/acpmux-${process.getuid?.()}`].filter((path) => path !== "/tmp");
    const hidden = [userHomeOf(env), this.home.dir, ...sockets].filter((path) => path !== "/" && existsSync(path));
    const layers: Layer[] = [
      ...system.layers,
      ...hidden.flatMap((path) => [path, realpathSync(path)]).map((at): Layer => ({ at, access: "hidden" })),
      ...[...this.readable(confinement), ...(confinement.ownFiles ? [confinement.ownFiles] : [])].map(
        (at): Layer => ({ at, access: "read" }),
      ),
      ...write
        .filter((path) => realLocation(path, "/") === path && existsSync(path))
        .map((at): Layer => ({ at, access: "write" })),
      ...(sandboxPaths ? layersOf(sandboxPaths) : []),
      ...(confinement.more ?? []),
    ];
    return [this.programIn(env), ...bubblewrapArguments({ ...system, layers, detours }, cwd)];
  }

  /** What it reads besides the system and its project. */
  readable({ env, programs = [], read = [] }: Pick<Confinement, "env" | "programs" | "read">): string[] {
    const finder = this.finderFor(env);
    const own = dirname(ownProgram("acpmux"));
    const scripts = programs.filter((word) => isAbsolute(word) && statSync(word, { throwIfNoEntry: false })?.isFile());
    const named = [
      ...this.configured().map((path) => path.replace(/^~/, finder.userHome)),
      ...CERTIFICATE_VARIABLES.flatMap((name) => env[name] || []),
    ];
    const found = [
      ...toolchainsOn(env.PATH ?? "", finder),
      ...[process.execPath, ...scripts].flatMap((path) => filesOfProgram(path, finder)),
      ...scripts
        .filter((path) => !path.includes("/node_modules/") && basename(dirname(path)) !== "bin")
        .flatMap((path) => packageAround(path, finder)),
      ...[own, join(own, "../package.json"), join(own, "../skills")],
      ...read,
      ...named.filter(isAbsolute).map((path) => resolve(path)),
    ];
    const isSafe = (path: string) => !this.places.holding(path) && !this.isPrivate(path);
    return [...new Set(found)]
      .filter((path) => existsSync(path) && isSafe(path))
      .flatMap((path) => [path, realpathSync(path)].filter(isSafe));
  }

  /** The folders of the PATH that a sandbox is not shown, each with the reason. The project's own need no word. */
  leftOffPath(env: Environment, project: string): string[] {
    const finder = this.finderFor(env);
    const folders = (env.PATH ?? "")
      .split(delimiter)
      .filter((folder) => isAbsolute(folder) && !isWithin(folder, project) && existsSync(folder));
    return folders
      .filter((folder) => isInAProject(folder, finder))
      .map((folder) => `${folder} on your PATH (it is a part of another project)`);
  }

  private publicEtc(): string {
    const copy = join(this.home.dir, "etc");
    if (clock.now() - this.etcCopiedAt > ETC_FRESH_MS || !existsSync(copy)) {
      copyPublicEtc(copy, isSystemPath);
      this.etcCopiedAt = clock.now();
    }
    return copy;
  }

  /** The home itself, and whatever holds a socket of it. The harnesses and files in it that are named are not. */
  private isPrivate(path: string): boolean {
    return [realpathSync(this.home.dir), this.home.dir, dirname(this.home.socket), this.home.socket, "/"].includes(
      path,
    );
  }

  private finderFor(env: Environment): Finder {
    const userHome = userHomeOf(env);
    const mayShow = (path: string) =>
      ![userHome, this.home.dir, "/tmp"].some((kept) => isWithin(kept, path)) && !this.places.holding(path);
    return { userHome, mayShow };
  }

  private programIn(env: Environment): string {
    if (process.platform !== "linux")
      throw unavailable("it needs Linux", "Use a container runner, or link a Linux machine with `acpmux host add`.");
    const folders = (env.PATH ?? "").split(delimiter).filter(this.finderFor(env).mayShow);
    const program = findProgram("bwrap", { PATH: folders.join(delimiter) }, "/");
    if (program && !this.places.holding(program)) return program;
    throw unavailable("bubblewrap is not installed", "Install it, as with `sudo apt install bubblewrap`.");
  }
}
