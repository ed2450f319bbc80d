import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../protocol/errors.js";
import type { Result } from "../protocol/methods/index.js";
import { narrate, type Say } from "./narration.js";
import type { ScratchDaemon } from "./scratch-daemon.js";

const BRIEF = "Add search and export, and fix the flaky test.";

/** Plays a night as far as this machine can, and resolves with the morning's digest. */
export async function showNight({ client, project, env }: ScratchDaemon, say: Say): Promise<Result<"_acpmux/digest">> {
  const cwd = join(dirname(project), "shop");
  mkdirSync(cwd);
  writeFileSync(join(cwd, ".acpmux.json"), JSON.stringify({ check: "! grep -H TODO *.js" }));
  const steps = [
    ["init", "-b", "main"],
    ["config", "user.name", "Demo"],
    ["config", "user.email", "demo@localhost"],
    ["add", "."],
    ["commit", "-m", "Start"],
  ];
  const worktree = steps.every((args) => spawnSync("git", args, { cwd, env }).status === 0);
  const unavailable = await client.call("_acpmux/sandbox/probe", {}).then(() => undefined, messageOf);

  say("A night alone", "bold");
  say(`$ acpmux new -d -n night --sandbox --budget '$20' "${BRIEF}"`);
  if (unavailable)
    say(`The demo cannot show the sandbox here, so its scripts run without one. ${unavailable}`, "yellow");
  if (!worktree) say("The demo cannot show worktrees or landing here, because git did not run.", "yellow");
  const level = unavailable ? { policy: "approve-all" as const } : { sandbox: true };
  const { sessionId } = await client.call("_acpmux/start", {
    name: "night",
    cwd,
    worktree,
    budget: { usd: 20 },
    prompt: BRIEF,
    ...level,
  });
  await narrate(client, sessionId, "night", say);
  return client.call("_acpmux/digest", { sessionId });
}
