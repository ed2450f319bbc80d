// Real engines for runners, on scratch folders. They import nothing of vitest, so the benchmark can use them too.
import { startPodman } from "./podman.mjs";
import { startSlurm } from "./slurm.mjs";
import { startSshd } from "./sshd.mjs";

/**
 * @typedef {object} Engine
 * @property {object} runner Its entry under `runners` in config.json.
 * @property {string} home The HOME of its jobs.
 * @property {() => Promise<string[]>} jobs The jobs that run or wait, by the engine's own word.
 * @property {(job: string) => Promise<void>} kill
 * @property {() => Promise<void>} close Ends every job, and removes the scratch folders.
 */

/**
 * Each takes `uid`: the user who starts the engine's client, and as whom its jobs run. Only root can name another.
 * @type {Record<string, (options?: object) => Promise<Engine>>}
 */
export const ENGINES = { sshd: startSshd, podman: startPodman, slurm: startSlurm };

export { startPodman, startSlurm, startSshd };
