import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, renameSync, rmSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { NO_NEEDS } from "../harness/sandbox-needs.js";
import { environmentWithStandIns, withStandIns } from "../meter/stand-ins.js";
import { endpointOfUrl, writeEndpoint } from "../protocol/hosts-and-ports.js";
import type { JobOrders } from "../runner/job.js";
import { CACHES } from "../runner/transfer.js";
import type { Bubblewrap, Confinement } from "../sandbox/bubblewrap.js";
import { forwardSocketOf, type GatewayOrders, ORDERS_VARIABLE, SHUT_FILE } from "../sandbox/gateway-orders.js";
import { fillHome, readUsersFile, usersPath } from "../sandbox/own-home.js";
import { packageProvision, packageVariables } from "../sandbox/package-managers/index.js";
import { innerEnvironment } from "../sandbox/plan.js";
import { NO_PROVISION } from "../sandbox/provision.js";
import { placesOf, type SandboxPaths } from "../sandbox/sandbox-paths.js";
import { COPIES, Customs, copiedAmong, secretFieldsIn } from "../sandbox/travel.js";
import { AGENT_MARKER, inheritable } from "../system/environment.js";
import { ensureFile, removeFolder } from "../system/files.js";
import { type Environment, type Home, userHomeOf } from "../system/home.js";
import { ownProgram, SMALL_NODE } from "../system/programs.js";
import type { Invocation } from "../system/run.js";
import type { WritablePlaces } from "../system/writable-places.js";
import { Git, type Shell } from "../workspace/git.js";
import { authorIn } from "../workspace/repository.js";
import { harnessProvision, harnessVariables } from "./harness-provision.js";
import { openShell } from "./local-shells.js";
import type { Sandbox, SandboxKeeping } from "./machine.js";
import { modelTrafficOf, secretsIn } from "./model-traffic.js";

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
    private readonly shellIn: (paths: SandboxPaths) => Shell,
  ) {
    this.root = join(realpathSync(home.dir), "sandboxes");
  }

  assertWorks(env: Environment): Promise<void> {
    return this.bubblewrap.assertWorks(env);
  }

  async create(sandbox: Omit<Sandbox, "proof">): Promise<string[]> {
    const { id, harness, paths, hosts, outerEnv } = sandbox;
    const env = this.places.safeEnvironment({ ...outerEnv, ...harness?.env });
    const { home, cache } = this.foldersOf(sandbox);
    const { project, root, gitDir } = paths;
    const secrets = harness && paths.withholds ? secretsIn(modelTrafficOf(harness, env), paths.withholds) : [];
    const customs = sandbox.on && new Customs(secrets);
    const context = { env, home, cache, project, root, hosts, variables: this.settings().env, customs };
    const author = await authorIn(new Git(gitDir ?? "/", openShell(this.places, outerEnv)));
    const ofHarness = harness ? harnessProvision(harness, context, this.places) : NO_PROVISION;
    const all = [ofHarness, packageProvision(context)];
    const masked = (path: string, text: string) => customs?.clear(`~/${path}`, text) ?? withStandIns(text, secrets);
    const files = Object.fromEntries(
      all.flatMap((each) => Object.entries(each.files)).map(([path, text]) => [path, masked(path, text)]),
    );
    const identity = `[user]\nname = ${JSON.stringify(author.GIT_AUTHOR_NAME)}\nemail = ${JSON.stringify(author.GIT_AUTHOR_EMAIL)}\n`;
    const read = all.flatMap((each) => each.read);
    const userHome = userHomeOf(env);
    const shown = this.bubblewrap.readable({ env, read }).filter((path) => path.startsWith(`${userHome}/`));
    const links: Record<string, string> = Object.assign(
      Object.fromEntries(shown.map((path) => [relative(userHome, path), path])),
      ...all.map((each) => each.links),
    );
    fillHome(home, { ...files, ".gitconfig": identity + (files[".gitconfig"] ?? "") }, links);
    customs?.copyInto(
      home,
      ofHarness.read.flatMap((path) => [path, realpathSync(path)]),
    );
    ensureFile(this.readListOf({ id, home: sandbox.home }), JSON.stringify(read));
    customs?.clearVariables(this.environmentIn(sandbox, env), context.variables);
    return [
      ...all.flatMap((each) => each.leftOut),
      ...this.bubblewrap.leftOffPath(env, project),
      ...(customs?.leftOut() ?? []),
    ];
  }

  /** What a job reads in place of this machine's files: where each path of the set-up has its copy. */
  copiesOf(sandbox: Sandbox): Record<string, string> {
    const { home } = this.foldersOf(sandbox);
    const read = (this.readBy(sandbox) ?? []).filter((path) => existsSync(path));
    const paths = copiedAmong(
      home,
      read.flatMap((path) => [path, realpathSync(path)]),
    );
    return Object.fromEntries(paths.map((path) => [path, join(home, COPIES, path)]));
  }

  /** The old HOME is moved aside first, so that a process that still has it mounted cannot reach the new one. */
  async renew(sandbox: Omit<Sandbox, "proof">): Promise<string[]> {
    const { home } = this.foldersOf(sandbox);
    const old = `${home}.old`;
    await removeFolder(old);
    if (existsSync(home)) renameSync(home, old);
    await removeFolder(old);
    return this.create(sandbox);
  }

  /** The deleting is done inside, since a path in that HOME may lead anywhere. */
  async clearCaches(id: string): Promise<void> {
    const home = join(this.root, id, "home");
    const inside = this.shellIn({ root: home, project: home });
    await inside.run({
      argv: [
        "/bin/sh",
        "-c",
        'for path; do [ -L "$path" ] || { chmod -R u+w "$path"; rm -rf "$path"; }; done',
        "sh",
        ...CACHES,
      ],
      cwd: home,
      variables: {},
    });
  }

  async grantHosts(id: string, hosts: string[]): Promise<void> {
    this.writeGrants(id, hosts);
  }

  async shutModel(id: string, isShut: boolean): Promise<void> {
    const path = join(this.root, id, SHUT_FILE);
    if (isShut) ensureFile(path, "");
    else rmSync(path, { force: true });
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
  environmentIn(sandbox: Omit<Sandbox, "proof">, env: Record<string, string>): Record<string, string> {
    const folders = this.foldersOf(sandbox);
    const variables = this.settings().env;
    const own = sandbox.harness && harnessVariables(sandbox.harness, env);
    const kept = innerEnvironment(env, [...(own?.passed ?? []), ...variables], folders.home);
    return { ...own?.set, ...kept, ...packageVariables({ env, ...folders, variables }) };
  }

  /** The gateway that runs a command in a sandbox, here or as a `job`. The command's `env` is the one inside. */
  gatewayFor(sandbox: Sandbox, { argv, env, cwd }: Invocation, job?: JobOrders): Invocation {
    const { id, paths: sandboxPaths, write, harness, proof, meter } = sandbox;
    this.places.add(placesOf(sandboxPaths, write));
    const needs = harness?.family.sandbox ?? NO_NEEDS;
    const outer = this.places.safeEnvironment({ ...inheritable(sandbox.outerEnv, ["NODE_OPTIONS"]), ...harness?.env });
    const { home, cache } = this.foldersOf(sandbox);
    const files = this.filesOf(id);
    const confinement: Confinement = {
      ...{ env: outer, sandboxPaths, home, filesIn: files, ownFiles: files, programs: harness?.argv },
      read: this.readBy(sandbox) ?? needs.shared.map((path) => usersPath(path, outer)),
      write: [home, cache, ...write],
    };
    const secrets = secretsIn(meter?.traffic, sandboxPaths.withholds);
    const endpointsOf = (urls: string[]) => urls.flatMap((url) => endpointOfUrl(url) ?? []).map(writeEndpoint);
    const routes = meter?.traffic.routes.filter((route) => !route.isAlsoCalledDirectly) ?? [];
    const metered = endpointsOf(routes.map(({ upstream }) => upstream));
    const signIn = needs.signIn && {
      secrets: [...secrets, ...(sandbox.on ? secretFieldsIn(readUsersFile(needs.signIn, outer) ?? "") : [])],
      isWithheld: meter !== undefined && sandboxPaths.withholds === "sign-in",
      usersFile: usersPath(needs.signIn, outer),
      home,
      path: needs.signIn,
      fields: needs.signInFields,
    };
    const inner = environmentWithStandIns(env, secrets);
    const orders: GatewayOrders = {
      ...{ prefix: job ? [] : this.bubblewrap.prefix(confinement, cwd), job, argv, cwd, proof },
      env: job ? new Customs(secrets).clearVariables(inner, this.settings().env) : inner,
      endpoints: endpointsOf(needs.endpoints(outer, (path) => readUsersFile(path, outer))).filter(
        (endpoint) => !metered.includes(endpoint),
      ),
      meter: meter && { socket: meter.socket, token: meter.token, endpoints: metered },
      quiet: needs.quiet ?? [],
      grantsFile: this.writeGrants(id, sandbox.hosts),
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

  foldersOf({ id, teamId, home, cache }: Pick<Sandbox, "id" | "teamId" | "home" | "cache">) {
    const folders = { home: home ?? join(this.root, id, "home"), cache: cache ?? join(this.root, teamId, "cache") };
    mkdirSync(folders.cache, { recursive: true, mode: 0o700 });
    return folders;
  }

  /** Release 0.2.0 kept no list. */
  private readBy(sandbox: Sandbox): string[] | undefined {
    const list = this.readListOf(sandbox);
    return existsSync(list) ? JSON.parse(readFileSync(list, "utf8")) : undefined;
  }

  /** The file that lists what the sandbox was given to read. It lies beside the HOME, out of the sandbox's reach. */
  private readListOf({ id, home = join(this.root, id, "home") }: Pick<Sandbox, "id" | "home">): string {
    return join(dirname(home), "read.json");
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
