import { existsSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import type { Harness } from "../config/catalog.js";
import { NO_NEEDS } from "../harness/sandbox-needs.js";
import { endpointOfUrl, writeEndpoint } from "../protocol/hosts-and-ports.js";
import type { Bubblewrap, Confinement } from "../sandbox/bubblewrap.js";
import { forwardSocketOf, type GatewayOrders, ORDERS_VARIABLE } from "../sandbox/gateway-orders.js";
import { fillHome, readUsersFile, usersPath } from "../sandbox/own-home.js";
import { innerEnvironment, proxyEnvironment } from "../sandbox/plan.js";
import { pathsToGuard, placesOf } from "../sandbox/sandbox-paths.js";
import { AGENT_MARKER, inheritable } from "../system/environment.js";
import { ensureFile, removeFolder } from "../system/files.js";
import { type Environment, type Home, userHomeOf } from "../system/home.js";
import { ownProgram, SMALL_NODE } from "../system/programs.js";
import type { Invocation } from "../system/run.js";
import type { WritablePlaces } from "../system/writable-places.js";
import { Git } from "../workspace/git.js";
import { authorIn } from "../workspace/repository.js";
import { openShell } from "./local-shells.js";
import type { Sandbox, SandboxKeeping } from "./machine.js";

/** What config.json gives every sandbox. */
export interface SandboxSettings {
  read: string[];
  env: string[];
}

/** Each sandbox has a folder in the home: its own HOME, the files that it is launched with, and its granted hosts. */
export class LocalSandboxes implements SandboxKeeping {
  private readonly root: string;

  constructor(
    private readonly home: Home,
    private readonly bubblewrap: Bubblewrap,
    private readonly places: WritablePlaces,
    private readonly settings: () => SandboxSettings,
  ) {
    this.root = join(realpathSync(home.dir), "sandboxes");
  }

  assertWorks(env: Environment): Promise<void> {
    return this.bubblewrap.assertWorks(env);
  }

  async create(
    id: string,
    env: Environment,
    { harness, gitDir, home }: { harness?: Harness; gitDir?: string; home?: string },
  ): Promise<void> {
    const needs = harness?.family.sandbox ?? NO_NEEDS;
    const outer = this.places.safeEnvironment({ ...env, ...harness?.env });
    const userHome = userHomeOf(outer);
    const author = await authorIn(new Git(gitDir ?? "/", openShell(this.places, env)));
    const gitconfig = `[user]\nname = ${JSON.stringify(author.GIT_AUTHOR_NAME)}\nemail = ${JSON.stringify(author.GIT_AUTHOR_EMAIL)}\n`;
    const copies = Object.entries(needs.copies?.((path) => readUsersFile(path, outer)) ?? {});
    const inHome = this.bubblewrap.readable({ env: outer }).filter((path) => path.startsWith(`${userHome}/`));
    fillHome(
      home ?? this.homeOf(id),
      {
        ...Object.fromEntries(copies.flatMap(([path, text]) => (text === undefined ? [] : [[path, text]]))),
        ".gitconfig": gitconfig,
      },
      Object.fromEntries([
        ...inHome.map((path) => [relative(userHome, path), path]),
        ...needs.shared.map((path) => [path, usersPath(path, outer)]),
      ]),
    );
  }

  async grantHosts(id: string, hosts: string[]): Promise<void> {
    this.writeGrants(id, hosts);
  }

  remove(id: string): Promise<void> {
    return removeFolder(join(this.root, id));
  }

  async list(): Promise<string[]> {
    return existsSync(this.root) ? readdirSync(this.root) : [];
  }

  /** A sandbox reads its own such folder, and no other. */
  filesOf(id: string): string {
    return join(this.root, id, "launch");
  }

  /** What is left of an environment inside. A harness keeps its own variables, and a setup or a check has none. */
  environmentIn({ id, harness, home }: Sandbox, outer: Record<string, string>): Record<string, string> {
    const needs = harness?.family.sandbox ?? NO_NEEDS;
    const own = [...needs.variables(outer, (path) => readUsersFile(path, outer)), ...Object.keys(harness?.env ?? {})];
    const kept = innerEnvironment(outer, [...own, ...this.settings().env], home ?? this.homeOf(id));
    return { ...needs.env, ...kept, ...proxyEnvironment() };
  }

  /** The gateway that runs a command in a sandbox. The command's `env` is the one inside. */
  gatewayFor(sandbox: Sandbox, { argv, env, cwd }: Invocation): Invocation {
    const { id, paths: sandboxPaths, write, harness, proof } = sandbox;
    this.places.add(placesOf(sandboxPaths, write));
    const needs = harness?.family.sandbox ?? NO_NEEDS;
    const outer = this.places.safeEnvironment({ ...inheritable(sandbox.outerEnv, ["NODE_OPTIONS"]), ...harness?.env });
    const [home, files] = [sandbox.home ?? this.homeOf(id), this.filesOf(id)];
    const confinement: Confinement = {
      ...{ env: outer, sandboxPaths, home, filesIn: files, ownFiles: files, programs: harness?.argv },
      read: needs.shared.map((path) => usersPath(path, outer)),
      write: [home, ...write],
    };
    const signIn = needs.signIn && { usersFile: usersPath(needs.signIn, outer), home, path: needs.signIn };
    const orders: GatewayOrders = {
      ...{ prefix: this.bubblewrap.prefix(confinement, cwd), argv, env, proof },
      endpoints: needs
        .endpoints(outer, (path) => readUsersFile(path, outer))
        .flatMap((url) => endpointOfUrl(url) ?? [])
        .map(writeEndpoint),
      quiet: needs.quiet ?? [],
      grantsFile: this.writeGrants(id, sandbox.hosts),
      guarded: pathsToGuard(sandboxPaths),
      agent: harness && { forwardSocket: forwardSocketOf(this.home, id), signIn: signIn || undefined },
    };
    const own = {
      ACPMUX_HOME: this.home.dir,
      ACPMUX_SOCKET: this.home.socket,
      ACPMUX_SESSION_ID: proof.sessionId,
      [AGENT_MARKER]: env[AGENT_MARKER] ?? "",
      [ORDERS_VARIABLE]: JSON.stringify(orders),
    };
    return { argv: [process.execPath, ...SMALL_NODE, ownProgram("gateway")], cwd: "/", env: { ...outer, ...own } };
  }

  private homeOf(id: string): string {
    return join(this.root, id, "home");
  }

  /** If the file cannot be written, as on a full disk, it is deleted, which grants nothing. */
  private writeGrants(id: string, hosts: string[]): string {
    const path = join(this.root, id, "grants.json");
    try {
      ensureFile(path, JSON.stringify(hosts));
    } catch {
      rmSync(path, { force: true });
    }
    return path;
  }
}
