/** Nothing runs in a job before the job is confined. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, lstatSync, mkdirSync, mkdtempSync, realpathSync, statSync, symlinkSync } from "node:fs";
import { hostname, networkInterfaces, tmpdir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import type { JobPlan } from "../runner/job.js";
import { Bubblewrap } from "../sandbox/bubblewrap.js";
import { closeInheritedDescriptors } from "../sandbox/descriptors.js";
import { entriesOf, removeFolder } from "../system/files.js";
import { createHome, resolveHome } from "../system/home.js";
import { findProgram, ownFolder, ownProgram } from "../system/programs.js";
import { WritablePlaces } from "../system/writable-places.js";
import { CACHED_OBJECTS, ObjectCache, seedIn } from "./object-cache.js";

export const INSIDE_FLAG = "--inside";

const ETC_TRIES = 3;

/** A harness is at another path here than on the daemon's machine, unless the two are set up alike. */
export function programHere(program: string, env: Record<string, string | undefined>): string | undefined {
  return findProgram(program, env, "/") ?? findProgram(basename(program), env, "/");
}

/** The engine was told to give the container no network and no mounts, and its own settings may say otherwise. */
export function assertInContainer({ place }: JobPlan): void {
  const addresses = Object.values(networkInterfaces()).flat();
  if (addresses.some((address) => !address?.internal))
    throw new Error("The container has a network, so nothing was run. Take that out of the engine's settings.");
  if (existsSync(join(place, "acpmux.db")))
    throw new Error(
      `The container can see ${place}, so nothing was run. Take that mount out of the engine's settings.`,
    );
}

/** A path that the image has itself stays as it is. */
export function linkCopies({ copies }: JobPlan): void {
  for (const [path, copy] of Object.entries(copies)) {
    if (existsSync(path)) continue;
    mkdirSync(dirname(path), { recursive: true });
    symlinkSync(copy, path);
  }
}

/** Runs this program again in a sandbox, and resolves with its exit code once the job's files are deleted. */
export async function runInBubblewrap(plan: JobPlan): Promise<number> {
  const base = join(ownFolder(), "../../..");
  // A cluster's nodes share their homes, but each has its own /etc.
  const dir = join(base, "nodes", hostname());
  const home = resolveHome({ ACPMUX_HOME: dir, ACPMUX_SOCKET: "/tmp/none" });
  createHome(home);
  const env = { ...process.env, PATH: [process.env.PATH, dirname(process.execPath)].join(delimiter) };
  const bubblewrap = new Bubblewrap(home, new WritablePlaces(home), () => plan.read);
  // Jobs that start at once write the same copy of /etc.
  for (let tries = 1; ; tries++) {
    const failure = await bubblewrap.assertWorks(env).catch((error) => error);
    if (!failure) break;
    if (!failure.syscall || tries === ETC_TRIES) throw failure;
  }
  void removeDeadJobs();
  const folder = realpathSync(mkdtempSync(join(tmpdir(), `${folderPrefix()}${process.pid}-`)));
  const place = join(folder, "place");
  mkdirSync(place);
  const cache = new ObjectCache(join(base, "objects", plan.project));
  const programs = plan.programs.flatMap(([program = "", ...args]) => [programHere(program, env) ?? [], args].flat());
  const [bwrap = "", ...args] = bubblewrap.prefix(
    {
      ...{ env, programs, home: plan.place, filesIn: folder, detours: plan.copies },
      more: [
        { at: plan.place, from: place, access: "write" },
        { at: CACHED_OBJECTS, from: cache.folder, access: "read" },
      ],
    },
    "/",
  );
  closeInheritedDescriptors();
  const inside = spawn(
    bwrap,
    [...args, process.execPath, ownProgram("runner"), INSIDE_FLAG, ...process.argv.slice(-1)],
    {
      env: { PATH: env.PATH },
      stdio: ["inherit", "inherit", "inherit", "ipc"],
    },
  );
  // The job sends this before it has run anything, and no later word from it is heeded.
  inside.once("message", (commit) => {
    cache.keep(seedIn(place), commit);
    inside.send("kept", () => {});
  });
  for (const signal of ["SIGTERM", "SIGHUP", "SIGINT"]) process.on(signal, () => inside.kill("SIGKILL"));
  const [code] = await once(inside, "exit");
  await removeFolder(folder);
  return code ?? 1;
}

/** A temporary folder may be shared with other machines and pid namespaces, whose pids mean nothing here. */
function folderPrefix(): string {
  return `acpmux-job-on-${hostname()}-${statSync("/proc/self/ns/pid", { throwIfNoEntry: false })?.ino}-`;
}

/** A job that is killed outright leaves its folder behind. */
async function removeDeadJobs(): Promise<void> {
  const prefix = folderPrefix();
  for (const folder of entriesOf(tmpdir())) {
    const pid = basename(folder).startsWith(prefix) && Number.parseInt(basename(folder).slice(prefix.length), 10);
    const isOwn = pid && lstatSync(folder, { throwIfNoEntry: false })?.uid === process.getuid?.();
    if (isOwn && !existsSync(`/proc/${pid}`)) await removeFolder(folder).catch(() => {});
  }
}
