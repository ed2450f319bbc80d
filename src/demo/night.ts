import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { indent } from "../cli/output.js";
import { messageOf } from "../protocol/errors.js";
import type { Result } from "../protocol/methods/index.js";
import type { Say } from "./narration.js";
import type { ScratchDaemon } from "./scratch-daemon.js";
import { narrateTickets } from "./ticket-narration.js";

const BACKLOG = `## search: Search the notes
## export: Export the notes
## mail: Mail the export
After: export
## flaky: Fix the flaky test`;

/** Plays a night as far as this machine can, and resolves with the morning's digest. Without git there is no night. */
export async function showNight({ client, project, env }: ScratchDaemon, say: Say): Promise<Result<"_acpmux/digest">> {
  const cwd = join(dirname(project), "shop");
  say("A night alone", "bold");
  if (!makeRepository(cwd, env)) {
    say("The demo cannot show a backlog here, because git did not run.", "yellow");
    return client.call("_acpmux/digest", {});
  }
  const unavailable = await client.call("_acpmux/sandbox/probe", {}).then(() => undefined, messageOf);
  if (unavailable)
    say(`The demo cannot show the sandbox here, so its scripts run without one. ${unavailable}`, "yellow");

  say(`$ cat todo.md\n${indent(BACKLOG)}`);
  const level = unavailable ? "--policy approve-all" : "--sandbox";
  say(`$ acpmux backlog todo.md -n night ${level} --budget '$20' --review scripted`);
  const { sessionId, tickets } = await client.call("_acpmux/backlog", {
    ...{ name: "night", cwd, text: BACKLOG, budget: { usd: 20 }, review: "scripted" },
    ...(unavailable ? { policy: "approve-all" } : { sandbox: true }),
  });
  say("$ acpmux session set flaky --budget '$1'");
  await client.call("_acpmux/set_budget", { sessionId: "flaky", budget: { usd: 1 } });

  say("\n22:00. acpmux checks, reviews and lands each ticket, with no model in charge", "bold");
  await narrateTickets(client, tickets, say);
  return client.call("_acpmux/digest", { sessionId });
}

/** Returns whether git ran. */
function makeRepository(cwd: string, env: Record<string, string>): boolean {
  mkdirSync(cwd);
  writeFileSync(join(cwd, ".acpmux.json"), JSON.stringify({ check: "! grep -H TODO *.js" }));
  const steps = [
    ["init", "-b", "main"],
    ["config", "user.name", "Demo"],
    ["config", "user.email", "demo@localhost"],
    ["add", "."],
    ["commit", "-m", "Start"],
  ];
  return steps.every((args) => spawnSync("git", args, { cwd, env }).status === 0);
}
