import { openInBrowser } from "../cli/browser.js";
import { cardText } from "../cli/card-text.js";
import type { Cli } from "../cli/cli.js";
import { interrupted } from "../cli/exit.js";
import { indent, out } from "../cli/output.js";
import { printDigest } from "../cli/print-digest.js";
import { watchRequest } from "../cli/request-queue.js";
import { requestHeading } from "../cli/show.js";
import type { Client } from "../client/client.js";
import { branches, inTreeOrder } from "../protocol/row-text.js";
import { cardOf } from "../transcript/request-card.js";
import { decisionLine } from "../transcript/wording.js";
import type { Say } from "./narration.js";
import { narrate } from "./narration.js";
import { showNight } from "./night.js";
import { openScratchDaemon, type ScratchDaemon } from "./scratch-daemon.js";

const BRIEF = "Ship the notes service: write the docs, pick a database, and publish it.";

export async function runDemo(cli: Cli): Promise<void> {
  const say: Say = (text, style) => cli.json || out.line(text, style);
  say("acpmux demo", "bold");
  say("The daemon, the MCP tools and the rules are real. The agents are scripted: no model, no key, no network.\n");
  const scratch = await openScratchDaemon();
  const stopped = new Promise<never>((_resolve, reject) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => reject(interrupted()));
  });
  try {
    await Promise.race([show(cli, scratch, say), stopped]);
  } finally {
    await scratch.close();
  }
  say(
    '\nThe throwaway home is removed. For the real thing: acpmux harness install claude && acpmux run "hello"',
    "dim",
  );
}

async function show(cli: Cli, scratch: ScratchDaemon, say: Say): Promise<void> {
  const { client, project, home } = scratch;
  const digest = await showNight(scratch, say);
  if (digest.teams.length > 0 && !cli.json) {
    say("\n08:00. $ acpmux digest", "bold");
    printDigest(digest);
  }

  say("\nA day at your desk, with no sandbox", "bold");
  await client.call("_acpmux/settings/set", { key: "agents.subsessions.answerQuestions", value: true });
  say("You start lead under approve-edits, and let sessions answer their sub-sessions' questions.");
  const lead = await client.call("_acpmux/start", {
    name: "lead",
    cwd: project,
    policy: "approve-edits",
    prompt: BRIEF,
  });
  await narrate(client, lead.sessionId, "lead", say);
  const attended = cli.interactive && !cli.json;
  if (attended) {
    const { link } = await client.call("_acpmux/device/invite", {});
    openInBrowser(link, home);
    say(`\nThe dashboard: ${link}`);
  }
  await decide(client, attended, say);
  await client.call("_acpmux/wait", { sessionIds: ["release"] });
  say(`release reports: ${(await client.call("_acpmux/last", { sessionId: "release" })).text.trim()}`);

  const sessions = (await client.call("_acpmux/sessions", {})).sessions.filter(({ cwd }) => cwd === lead.cwd);
  const { entries } = await client.call("_acpmux/audit", { sessionId: lead.sessionId });
  cli.result({ sessions, audit: entries, digest }, () => {
    say("\nThe team", "bold");
    out.table(
      ["NAME", "HARNESS", "LEVEL"],
      inTreeOrder(sessions).map(({ row, trail }) => [branches(trail) + row.name, row.harness, row.levelFrom]),
    );
    say("\nThe record", "bold");
    for (const { name, event } of entries)
      if (event.kind === "permission_decision") say(`${name.padEnd(8)} ${decisionLine(event)}`);
  });
  if (attended)
    await (await import("../cli/ask.js")).text("The dashboard stays up. Press Enter to end the demo.", {
      required: false,
    });
}

async function decide(client: Client, attended: boolean, say: Say): Promise<void> {
  for (const prompt of (await client.call("_acpmux/pending", { sessionId: "lead", tree: true })).prompts) {
    const { sessionId, permissionId } = prompt;
    say(`\n${requestHeading(prompt)}`, "yellow");
    say(indent(cardText(cardOf(prompt))));
    if (!attended)
      say("There is no terminal to ask on, so the demo, which holds this home's person key, allows it.", "dim");
    const { gone, stop } = watchRequest(client, prompt);
    try {
      const ask = async () =>
        (await import("../cli/ask.js")).confirm("Allow it? You can also decide in the dashboard.", true, gone);
      const optionId = !attended || (await ask()) ? "allow" : "reject";
      await client.call("_acpmux/permission_respond", { sessionId, permissionId, optionId });
    } catch (error) {
      if (!gone.aborted) throw error;
      say("That was decided in the dashboard.", "dim");
    } finally {
      stop();
    }
  }
}
