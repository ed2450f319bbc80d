import { existsSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import type { Harness } from "../../config/catalog.js";
import { NO_NEEDS } from "../../harness/sandbox-needs.js";
import { endpointOfUrl, writeEndpoint } from "../../protocol/hosts-and-ports.js";
import type { Confinement } from "../../sandbox/bubblewrap.js";
import type { GatewayOrders } from "../../sandbox/gateway-orders.js";
import { ORDERS_VARIABLE } from "../../sandbox/gateway-orders.js";
import { fillHome, readUsersFile, usersPath } from "../../sandbox/own-home.js";
import { innerEnvironment, proxyEnvironment } from "../../sandbox/plan.js";
import { pathsToGuard } from "../../sandbox/sandbox-paths.js";
import { AGENT_MARKER, inheritable } from "../../system/environment.js";
import { ensureFile, removeFolder } from "../../system/files.js";
import type { Environment, Home } from "../../system/home.js";
import { socketPath, userHomeOf } from "../../system/home.js";
import { ownProgram, SMALL_NODE } from "../../system/programs.js";
import type { Invocation } from "../../system/run.js";
import { Git } from "../../workspace/git.js";
import { authorIn } from "../../workspace/repository.js";
import type { Reactions } from "../events.js";
import type { Services } from "../services.js";
import type { Session } from "../session/session.js";

/** A command for a session's sandbox. */
export interface Enclosed extends Invocation {
  token: string;
  /** Marks its processes, so that they can be found and ended. */
  marker: string;
  /** Set for an agent. */
  harness?: Harness;
}

/** Each sandboxed session has a folder in the home: its own HOME, the files that it is launched with, and its grants. */
export class Sandboxes {
  private readonly root: string;

  constructor(private readonly services: Services) {
    this.root = sandboxesIn(services.home);
  }

  readonly reactions: Reactions = {
    levels_changed: ({ sessions }) => this.publish(sessions),
    config_changed: () => this.publish(this.services.sessions.all()),
    grants_changed: () => this.publish(this.services.sessions.all()),
  };

  /** Removes the folders of sessions that are gone. */
  async recover(): Promise<void> {
    this.publish(this.services.sessions.all());
    for (const id of existsSync(this.root) ? readdirSync(this.root) : [])
      if (!this.services.sessions.withId(id)) await this.remove(id);
  }

  remove(id: string): Promise<void> {
    return removeFolder(join(this.root, id));
  }

  /** Makes the HOME of a session that is about to start. */
  async prepareHome(id: string, harness: Harness, env: Environment, gitDir: string | undefined): Promise<void> {
    const needs = harness.family.sandbox ?? NO_NEEDS;
    const outer = { ...env, ...harness.env };
    const userHome = userHomeOf(outer);
    const author = await authorIn(new Git(gitDir ?? "/", env));
    const gitconfig = `[user]\nname = ${JSON.stringify(author.GIT_AUTHOR_NAME)}\nemail = ${JSON.stringify(author.GIT_AUTHOR_EMAIL)}\n`;
    const copies = Object.entries(needs.copies?.((path) => readUsersFile(path, outer)) ?? {});
    const inHome = this.services.bubblewrap.readable({ env: outer }).filter((path) => path.startsWith(`${userHome}/`));
    fillHome(
      join(this.root, id, "home"),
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

  /** Every host that it may reach besides its model's. */
  hostsOf({ level, record }: Session): string[] {
    const remembered = record.sandboxPaths ? this.services.grants.of(record.sandboxPaths.project).hosts : [];
    return [
      ...new Set([...(level.sandbox?.hosts ?? []), ...remembered, ...this.services.config.current.sandbox.hosts]),
    ];
  }

  forwardSocketOf({ id }: Session): string {
    return socketPath(this.services.home.dir, `forward-${id.slice(0, 8)}.sock`);
  }

  /** What is left of an environment inside. A harness keeps its own variables, and a setup or a check has none. */
  environmentFor(session: Session, outer: Record<string, string>, harness?: Harness): Record<string, string> {
    const needs = harness?.family.sandbox ?? NO_NEEDS;
    const own = [...needs.variables(outer, (path) => readUsersFile(path, outer)), ...Object.keys(harness?.env ?? {})];
    const kept = innerEnvironment(
      outer,
      [...own, ...this.services.config.current.sandbox.env],
      join(this.root, session.id, "home"),
    );
    return { ...needs.env, ...kept, ...proxyEnvironment() };
  }

  /** The gateway that runs a command in the session's sandbox. The command's `env` is the one inside. */
  enclose(session: Session, { argv, env, cwd, token, marker, harness }: Enclosed): Invocation {
    const { bubblewrap, home } = this.services;
    const { sandboxPaths } = session.record;
    if (!sandboxPaths || !session.level.sandbox) throw new Error(`${session.name} has no sandbox`);
    const needs = harness?.family.sandbox ?? NO_NEEDS;
    const outer = { ...inheritable(session.environment, ["NODE_OPTIONS"]), ...harness?.env };
    const [folder, launch] = [join(this.root, session.id), launchFolderOf(home, session)];
    const ownHome = join(folder, "home");
    const confinement: Confinement = {
      ...{ env: outer, sandboxPaths, home: ownHome, filesIn: launch, ownFiles: launch, programs: harness?.argv },
      read: needs.shared.map((path) => usersPath(path, outer)),
      write: [ownHome, ...session.level.sandbox.write],
    };
    const signIn = needs.signIn && { usersFile: usersPath(needs.signIn, outer), home: ownHome, path: needs.signIn };
    const orders: GatewayOrders = {
      prefix: bubblewrap.prefix(confinement, cwd),
      argv,
      env: { ...env, [AGENT_MARKER]: marker },
      proof: { sessionId: session.id, token },
      endpoints: needs
        .endpoints(outer, (path) => readUsersFile(path, outer))
        .flatMap((url) => endpointOfUrl(url) ?? [])
        .map(writeEndpoint),
      quiet: needs.quiet ?? [],
      grantsFile: this.writeGrants(session),
      guarded: pathsToGuard(sandboxPaths),
      agent: harness && { forwardSocket: this.forwardSocketOf(session), signIn: signIn || undefined },
    };
    const own = {
      ACPMUX_HOME: home.dir,
      ACPMUX_SOCKET: home.socket,
      ACPMUX_SESSION_ID: session.id,
      [AGENT_MARKER]: marker,
    };
    return {
      argv: [process.execPath, ...SMALL_NODE, ownProgram("gateway")],
      cwd: "/",
      env: { ...outer, ...own, [ORDERS_VARIABLE]: JSON.stringify(orders) },
    };
  }

  private publish(sessions: Session[]): void {
    for (const session of sessions)
      if (session.level.sandbox && this.services.sessions.has(session)) this.writeGrants(session);
  }

  /** If the file cannot be written, as on a full disk, it is deleted, which grants nothing. */
  private writeGrants(session: Session): string {
    const path = join(this.root, session.id, "grants.json");
    try {
      ensureFile(path, JSON.stringify(this.hostsOf(session)));
    } catch {
      rmSync(path, { force: true });
    }
    return path;
  }
}

export function sandboxesIn(home: Home): string {
  return join(realpathSync(home.dir), "sandboxes");
}

/** Where the files that an agent is launched with go. A sandbox reads its own such folder, and no other. */
export function launchFolderOf(home: Home, session: Session): string {
  return session.level.sandbox ? join(sandboxesIn(home), session.id, "launch") : join(home.dir, "launch");
}

/** Every folder that some sandbox can write. */
export function writableBySandboxes(home: Home, sessions: Session[]): string[] {
  const granted = sessions.flatMap(({ record, level }) => [
    ...(record.sandboxPaths?.inPlace ? [record.sandboxPaths.root] : []),
    ...(level.sandbox?.write ?? []),
  ]);
  return [sandboxesIn(home), join(realpathSync(home.dir), "worktrees", ".sandboxed"), ...new Set(granted)];
}
