import { sleep } from "../../system/clock.js";
import type { Uses } from "../services.js";

const STEP_MS = 100;
const PATIENCE_MS = 60_000;

/** Waits for the last daemon's git with that marker. It is left to finish, since a killed one leaves a lock behind. */
export async function earlierGitGone({ machine }: Uses<"machine">, marker: string): Promise<void> {
  for (let waited = 0; waited < PATIENCE_MS && (await machine.processes(marker)).length > 0; waited += STEP_MS)
    await sleep(STEP_MS);
}
