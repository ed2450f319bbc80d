/** What the daemon asks of a job. */

import { existsSync, mkdirSync, rmSync } from "node:fs";
import { basename, isAbsolute } from "node:path";
import { protectedTargets } from "../machine/protected-targets.js";
import type { Finding } from "../protocol/methods/runners.js";
import type { Frames } from "../runner/frames.js";
import type { Call, JobPlan } from "../runner/job.js";
import { AGENT_MARKER } from "../system/environment.js";
import { ensureFile } from "../system/files.js";
import { pidsSeenBy } from "../system/processes.js";
import { run } from "../system/run.js";
import { runToEnd } from "../system/run-to-end.js";
import { resolvePath } from "../workspace/folders.js";
import type { Commands } from "./commands.js";
import { programHere } from "./confinement.js";
import { Replica } from "./replica.js";

const OLDEST_NODE = 20;

export class Calls {
  private replica: Replica | undefined;
  /** A daemon that has died in an exchange leaves it to fail, and the next one's must not overtake that. */
  private lastExchange: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly plan: JobPlan,
    private readonly commands: Commands,
  ) {}

  async answer(frames: Frames): Promise<void> {
    const asked = await frames.receive<Call>();
    switch (asked.call) {
      case "seed":
        mkdirSync(asked.cache, { recursive: true });
        for (const [path, content] of Object.entries(asked.files)) ensureFile(path, content);
        this.replica = new Replica(this.plan.place, asked.trees);
        return this.replica.seed(frames);
      case "exchange": {
        const exchange = this.lastExchange.then(() => this.replica?.exchange(frames));
        this.lastExchange = exchange.catch(() => {});
        return exchange;
      }
      case "write":
        if (asked.content === undefined) rmSync(asked.path, { force: true });
        else ensureFile(asked.path, asked.content);
        return frames.send(true);
      case "run": {
        const command = this.commands.localised({ ...asked, env: { ...asked.env, [AGENT_MARKER]: asked.marker } });
        return frames.send(await runToEnd(command, asked.marker, asked.timeoutMs));
      }
      case "halt":
        return frames.send(await this.commands.halt());
      case "processes":
        return frames.send(await pidsSeenBy(asked.marker));
      case "resolve":
        return frames.send(resolvePath(asked.path, asked.base));
      case "protectedPaths":
        return frames.send(
          await protectedTargets(asked.folder, asked.touched, asked.names, { PATH: process.env.PATH ?? "" }),
        );
      case "survey":
        return frames.send(await this.survey());
    }
  }

  private async survey(): Promise<Finding[]> {
    const versionOf = async (what: string): Promise<Finding> => {
      const { code, stdout } = await run({
        argv: [what, "--version"],
        cwd: "/",
        env: { PATH: process.env.PATH ?? "" },
      });
      return { what, ok: code === 0, detail: code === 0 ? stdout.toString().trim() : "It is not on the job's PATH." };
    };
    const isNodeNew = Number.parseInt(process.versions.node, 10) >= OLDEST_NODE;
    const harnesses = this.plan.programs.map(([program = "", script = ""]): Finding => {
      const found = programHere(program, process.env);
      const fault = !found
        ? `${basename(program)} is not on the job's PATH.`
        : isAbsolute(script) && !existsSync(script) && `${script} is not there.`;
      return { what: "harness", ok: !fault, detail: fault || `Found, and not started: ${found}` };
    });
    return [
      {
        what: "node",
        ok: isNodeNew,
        detail: process.version + (isNodeNew ? "" : `. It needs ${OLDEST_NODE} or later.`),
      },
      ...(await Promise.all(["git", "git-lfs"].map(versionOf))),
      { what: "confinement", ok: true, detail: this.plan.confinedBy },
      ...harnesses,
    ];
  }
}
