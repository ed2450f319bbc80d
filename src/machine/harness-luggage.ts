import { existsSync, lstatSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import type { Luggage } from "../harness/needs/luggage.js";
import { endpointOfUrl, readEndpoint } from "../protocol/hosts-and-ports.js";
import { isWithin } from "../protocol/paths.js";
import { usersPath } from "../sandbox/own-home.js";
import type { Provision, ProvisionContext } from "../sandbox/provision.js";
import { isSystemPath } from "../sandbox/system-files.js";
import { entriesOf } from "../system/files.js";
import { userHomeOf } from "../system/home.js";
import { pathsIn, type WritablePlaces } from "../system/writable-places.js";
import { addIgnoredFile } from "./ignored-files.js";
import { importsIn, isScript, linksIn, statOf, wordsOf } from "./named-files.js";

/** No link brings in a folder that holds one of these. */
const PRIVATE = [
  ".ssh",
  ".aws",
  ".gnupg",
  ".config/gh",
  ".claude.json",
  ".claude/.credentials.json",
  ".codex/auth.json",
];
const WRITTEN = "a sandbox could have written it: see `acpmux trust add`";
const MOST_SCRIPT_BYTES = 1 << 16;

/** Gathers a provision from what a family packs. */
export class HarnessLuggage implements Luggage {
  readonly provision: Provision = { files: {}, links: {}, read: [], leftOut: [] };
  readonly project: string;
  readonly root: string;
  readonly home: string;
  readonly travels: boolean;
  private readonly userHome: string;
  private readonly followed = new Set<string>();

  constructor(
    private readonly context: ProvisionContext,
    private readonly places: WritablePlaces,
    readonly admits: (variable: string) => boolean,
    private readonly hasFreshClone: boolean,
  ) {
    ({ project: this.project, root: this.root, home: this.home } = context);
    this.travels = context.customs !== undefined;
    this.userHome = userHomeOf(context.env);
  }

  locate(path: string): string {
    if (path.startsWith("~/")) return join(this.userHome, path.slice(1));
    return isAbsolute(path) ? resolve(path) : usersPath(path, this.context.env);
  }

  locateReal(path: string): string {
    const place = this.locate(path);
    return statOf(place) ? realpathSync(place) : place;
  }

  read(path: string): string | undefined {
    const file = this.locate(path);
    if (!statOf(file)?.isFile()) return undefined;
    if (!this.places.holding(file)) return readFileSync(file, "utf8");
    this.leaveOut(isWithin(file, this.root) ? `what ${file} names outside the project` : file, WRITTEN);
    return undefined;
  }

  list(path: string): string[] {
    return entriesOf(this.locate(path)).map((entry) => basename(entry));
  }

  write(path: string, text: string): void {
    this.provision.files[path] = text;
  }

  share(path: string): void {
    const users = this.locate(path);
    // The link leads to the real folder, from which the relative links in it are spelled.
    if (statOf(users) && this.show(users)) this.provision.links[path] = realpathSync(users);
  }

  show(named: string): boolean {
    const path = this.locate(named);
    if (this.provision.read.includes(path) || isWithin(path, this.root)) return true;
    const obstacle = this.obstacleTo(path);
    if (obstacle) {
      this.leaveOut(path, obstacle);
      return false;
    }
    this.provision.read.push(path);
    const real = realpathSync(path);
    if (this.isFirst(`links ${real}`)) for (const { target } of linksIn(real)) this.show(target);
    return true;
  }

  showScripts(command: string | string[], what: string): void {
    const words = typeof command === "string" ? wordsOf(command) : command;
    for (const word of words) {
      const inProject = /^(?:\$\{?\w+_PROJECT_DIR\}?|\.)\/(.+)/.exec(word)?.[1];
      if (inProject && existsSync(join(this.project, inProject)) && !existsSync(join(this.root, inProject)))
        this.leaveOut(`${inProject}, which ${what} names`, "it is not committed");
      for (const path of pathsIn(word, this.userHome)) this.showScript(resolve(path), what, word === words[0]);
    }
  }

  showImports(path: string): void {
    const file = this.locate(path);
    if (!statOf(file) || !this.isFirst(`imports ${file}`)) return;
    const folders = new Set([dirname(file), dirname(realpathSync(file))]);
    for (const name of importsIn(this.read(file) ?? ""))
      for (const folder of folders) {
        const target = name.startsWith("~/") ? this.locate(name) : resolve(folder, name);
        if (!statOf(target)?.isFile()) continue;
        if (isWithin(target, this.project) && !isAbsolute(name))
          this.copyIgnored(target.slice(this.project.length + 1));
        else if (this.show(target)) this.linkWhereMoved(target);
        this.showImports(target);
      }
  }

  copyIgnored(path: string, change = (text: string) => text): void {
    const text = this.read(join(this.project, path));
    if (text === undefined) return;
    // The change is made in any case, since it also brings in the scripts that the file names.
    const changed = change(text);
    const copy = this.context.customs?.clear(join(this.project, path), changed) ?? changed;
    if (!this.hasFreshClone || existsSync(join(this.root, path)) || this.isLinkInClone(path)) return;
    if (!addIgnoredFile(this.root, path, copy, this.context.env))
      this.leaveOut(path, "it is neither committed nor in the project's .gitignore");
  }

  reaches(url: string): boolean {
    const wanted = endpointOfUrl(url);
    return this.context.hosts
      .flatMap((host) => readEndpoint(host) ?? [])
      .some(({ host, port }) => {
        const isThatHost = host.startsWith("*.") ? wanted?.host.endsWith(host.slice(1)) : wanted?.host === host;
        return isThatHost && (port === undefined || port === wanted?.port);
      });
  }

  registry = (kind: "npm" | "pypi"): string => {
    const { env } = this.context;
    if (kind === "pypi") return env.UV_DEFAULT_INDEX ?? env.UV_INDEX_URL ?? "https://pypi.org";
    const configured = /^registry\s*=\s*(\S+)/m.exec(this.read(".npmrc") ?? "")?.[1];
    return env.npm_config_registry ?? env.NPM_CONFIG_REGISTRY ?? configured ?? "https://registry.npmjs.org";
  };

  leaveOut(what: string, why: string): void {
    const line = `${what.replace(`${this.userHome}/`, "~/")} (${why})`;
    if (this.isFirst(line)) this.provision.leftOut.push(line);
  }

  private showScript(path: string, what: string, isProgram: boolean): void {
    const stat = statOf(path);
    const isPersonal =
      isWithin(path, this.userHome) || !(isSystemPath(path) || /^\/(dev|proc|tmp)(\/|$)/.test(path) || path === "/");
    if (!stat || !this.isFirst(`script ${path}`) || isWithin(path, this.root)) return;
    if (!isScript(path) && !(isProgram && stat.isFile() && stat.mode & 0o111)) {
      const isShown = this.provision.read.some((shown) => isWithin(path, shown));
      if (isPersonal && !isShown)
        this.leaveOut(`${path}, which ${what} names`, "it is no script: add it to sandbox.read");
      return;
    }
    if (isSystemPath(realpathSync(path)) && isSystemPath(path)) return;
    if (!this.show(/^.*?\/node_modules(?=\/)/.exec(path)?.[0] ?? path) || stat.size > MOST_SCRIPT_BYTES) return;
    for (const inner of pathsIn(this.read(path) ?? "", this.userHome))
      if (isWithin(inner, this.userHome) && statOf(inner)?.isFile()) this.showScript(resolve(inner), what, false);
  }

  /** A harness's folder that a variable has moved is at its usual place in the sandbox's home. */
  private linkWhereMoved(path: string): void {
    for (const name of [".claude", ".gemini"])
      for (const folder of [this.locate(name)].filter((each) => isWithin(path, each)))
        this.provision.links[name + path.slice(folder.length)] = path;
  }

  private obstacleTo(path: string): string | undefined {
    const stat = statOf(path);
    if (!stat) return "it does not exist";
    if (!stat.isFile() && !stat.isDirectory()) return "it is a socket or a device";
    if (this.places.holding(path)) return WRITTEN;
    const real = realpathSync(path);
    const kept = [
      this.userHome,
      realpathSync(this.userHome),
      this.home,
      this.project,
      ...PRIVATE.map((name) => this.locate(name)),
    ];
    return kept.some((each) => isWithin(each, real)) ? "it holds much else" : undefined;
  }

  private isLinkInClone(path: string): boolean {
    return [dirname(path), path].some((each) =>
      lstatSync(join(this.root, each), { throwIfNoEntry: false })?.isSymbolicLink(),
    );
  }

  private isFirst(key: string): boolean {
    return this.followed.size < this.followed.add(key).size;
  }
}
