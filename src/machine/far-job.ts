import { existsSync, readdirSync, readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { join, relative } from "node:path";
import { AcpmuxError, messageOf } from "../protocol/errors.js";
import type { Frozen } from "../protocol/json.js";
import { Frames } from "../runner/frames.js";
import type { Call, TreeName } from "../runner/job.js";
import type { SandboxPaths } from "../sandbox/sandbox-paths.js";
import { sleep } from "../system/clock.js";
import { Lanes } from "../system/lanes.js";
import { killProcessesOf } from "../system/processes.js";
import { tryConnect } from "../system/sockets.js";
import type { Git } from "../workspace/git.js";
import { Mirror } from "./mirror.js";

/** A stored format: what the next daemon needs in order to go on with a job. */
export interface JobRecord {
  /** That of its gateway's processes. */
  marker: string;
  runner: string;
  socket: string;
  trees: Record<TreeName, string>;
  /** The sandbox's launch files and package cache. */
  files: string;
  cache: string;
  paths: Frozen<SandboxPaths>;
  /** The PATH and HOME of its session, by which git and its sandbox are found here. */
  env: Record<string, string>;
}

/** A job that has ended or been cut off, through no act of its agent's. Another may fare better. */
export class JobLost extends AcpmuxError {
  constructor(
    readonly runner: string,
    readonly why: string,
  ) {
    super("runner.failed", `The job on ${runner} was lost: ${why}.`);
  }
}

/** How long a job may be silent, and how long it may take to start. 0 is for ever. */
export interface Patience {
  silenceMs(): number;
  startMs(): number;
}

const DIAL_MS = 20;
const EXCHANGE_TRIES = 3;
const DISK_LOOK_MS = 2000;
/** Checking out or hashing a large project is silent for a while. */
const SILENCES_IN_A_CALL = 5;

/** The daemon's end of one job. A call that fails ends the job, so that this machine's files are then the only ones. */
export class FarJob {
  /** No turn has begun since the last exchange, so the job has nothing new. */
  isSettled = false;
  /** Why the daemon has given the job up. */
  whyCut: string | undefined;
  /** The job has got its files. */
  isSeeded: boolean;
  private isOver = false;
  private isClosed = false;
  private readonly mirror: Mirror;
  private readonly writes = new Lanes();

  constructor(
    readonly record: JobRecord,
    readonly folder: string,
    git: Git,
    private readonly patience: Patience,
  ) {
    this.mirror = new Mirror(record.trees, git, folder);
    this.isSeeded = this.mirror.hasBegun;
  }

  get isLive(): boolean {
    return this.isSeeded && !this.isOver;
  }

  /** Resolves once the engine has started the job. */
  async started(): Promise<void> {
    // The gateway takes a moment to listen.
    while (!this.isOver && !(await tryConnect(this.record.socket))?.destroy()) await sleep(DIAL_MS);
    await this.ask({ call: "resolve", path: "/", base: "/" }, this.patience.startMs());
  }

  async seed(): Promise<void> {
    const { trees, cache, files } = this.record;
    await this.writes
      .run("", async () => {
        const names = existsSync(files) ? readdirSync(files, { recursive: true, withFileTypes: true }) : [];
        const paths = names.filter((each) => each.isFile()).map((each) => join(each.parentPath, each.name));
        const launched = Object.fromEntries(paths.map((path) => [path, readFileSync(path, "utf8")]));
        await this.talk({ call: "seed", trees, cache, files: launched }, (frames) => this.mirror.seed(frames));
        await this.talk({ call: "exchange" }, (frames) => this.mirror.exchange(frames, true));
        this.isSeeded = true;
      })
      .catch((error) => this.cut(error));
  }

  /** Git may be rewriting the job's repository at that moment, so a failure is tried again. A full disk here is waited out. */
  async exchange(): Promise<void> {
    for (let tries = 1; ; tries++) {
      try {
        const once = () => this.talk({ call: "exchange" }, (frames) => this.mirror.exchange(frames, false));
        // The job has then put its own version of a file aside, which must come home too.
        if (await once()) await once();
        return;
      } catch (error) {
        const isDiskFull = (error as NodeJS.ErrnoException).code === "ENOSPC";
        if (this.isOver || error instanceof Silence || (!isDiskFull && tries >= EXCHANGE_TRIES)) return this.cut(error);
        if (isDiskFull) await sleep(DISK_LOOK_MS);
      }
    }
  }

  /** In the order of the calls, since a later file may name a narrower mode. */
  write(name: string, content: string | undefined): Promise<unknown> {
    const path = join(this.record.files, relative("/", join("/", name)));
    return this.writes.run("", async () => this.isLive && this.ask({ call: "write", path, content }));
  }

  /** A `patienceMs` of 0 waits for ever. */
  ask(call: Call, patienceMs?: number): Promise<unknown> {
    return this.talk(call, (frames) => frames.receive(), patienceMs).catch((error) => this.cut(error));
  }

  /** For a job whose gateway has gone. */
  close(): void {
    this.isClosed = true;
    this.isOver = true;
  }

  private async cut(error: unknown): Promise<never> {
    const { runner, marker } = this.record;
    if (!this.isOver) {
      this.isOver = true;
      this.whyCut = messageOf(error);
      // A gateway that is ending by itself knows better why, and takes a moment to say so.
      await sleep(1000);
      // Once this job is closed, its marker may be the next check's.
      if (!this.isClosed) await killProcessesOf(marker);
    }
    throw new JobLost(runner, this.whyCut ?? messageOf(error));
  }

  private async talk<Result>(
    call: Call,
    work: (frames: Frames) => Promise<Result>,
    patienceMs?: number,
  ): Promise<Result> {
    const socket: Socket | undefined = this.isOver ? undefined : await tryConnect(this.record.socket);
    if (!socket) throw new Error("its line was closed");
    const limit = patienceMs ?? this.patience.silenceMs() * SILENCES_IN_A_CALL;
    let isSilent = false;
    socket.setTimeout(limit, () => {
      isSilent = true;
      socket.destroy();
    });
    try {
      const frames = new Frames(socket);
      await frames.send(call);
      return await work(frames);
    } catch (error) {
      throw isSilent ? new Silence(`it did not answer for ${limit / 1000} s`) : error;
    } finally {
      socket.destroy();
    }
  }
}

class Silence extends Error {}
