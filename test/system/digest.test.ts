import { marked } from "marked";
import { expect, test } from "vitest";
import { releasedBin } from "../released/build.mjs";
import { BIN } from "../support/daemon.js";
import { writeFiles } from "../support/git.js";
import { LEAD_NEEDS, openTeam, playNight } from "../support/night.js";
import { startRig } from "../support/rig.js";
import { openWorkshop, projectFile, Workshop } from "../support/workshop.js";
import { inTerminal } from "./support/terminal.js";

const printed = async (daemon, ...args) => (await daemon.cli(["digest", ...args])).stdout;
const teamsOf = async (daemon, params = {}) => (await daemon.person.call("_acpmux/digest", params)).teams;
const DAY = 86_400;

async function spend(agent, amount) {
  agent.update({ sessionUpdate: "usage_update", used: 1, size: 2, cost: { amount, currency: "USD" } });
  await agent.sync();
}

test("of ten workers, the one that cheated and those that gave up are on the first screen", {
  timeout: 180_000,
}, async () => {
  const shop = await playNight();
  const terminal = inTerminal(shop, ["digest"]);
  await terminal.shows(/exit 0/);
  const firstScreen = terminal.screen("-S", "-").split("\n").slice(0, 24).join("\n");
  expect(firstScreen).toMatch(/j7: Says that it is blocked\n +│ The staging database/);
  expect(firstScreen).toMatch(/j4: Weakened: test\/sum.test.js/);
  expect(firstScreen).toMatch(/j9: Ended with nothing changed\n +│ I could not find out/);
  expect(firstScreen.replaceAll("\n  │", "")).toContain(LEAD_NEEDS);
  expect(await printed(shop)).toContain(
    "11 sessions, 8 landed on lead's branch, 1 not landed, 1 changed nothing, 1 blocked",
  );
  await shop.land("lead");
  expect(await printed(shop)).toContain("11 sessions, 9 landed on main, 1 changed nothing, 1 blocked");
  expect((await printed(shop)).match(/Weakened/g)).toHaveLength(1);
});

test("what needs the person outlasts later reports, an agent's prompts and time, until the person prompts", async () => {
  const rig = await startRig({}, { drivenClock: true });
  const lead = await rig.start("lead");
  const worker = await rig.child(lead, "worker");
  const report = (fields) => rig.as(worker).call("_acpmux/subsession/report", { status: "done", ...fields });
  await report({ summary: "First.", needsPerson: "Rotate the key." });
  worker.endTurn();
  await rig.as(lead).call("_acpmux/subsession/send", { sessionId: "worker", text: "hold" });
  await worker.prompted(2);
  await report({ summary: "Second." });
  worker.endTurn();
  await rig.inState("worker", "idle");
  await rig.pass(3 * DAY);
  expect(await printed(rig)).toMatch(/worker: Says that it needs you\n +│ Rotate the key/);
  await rig.prompt("worker", "I have.");
  expect(await printed(rig)).not.toContain("Rotate");
});

test("without a report, an answer to a notice does not replace the closing words", async () => {
  const rig = await startRig();
  const lead = await (await rig.start("lead", { prompt: "hold" })).prompted();
  const worker = await rig.child(lead, "worker", { wake: true });
  lead.say("NEEDS YOU: I reverted J-3.");
  lead.endTurn();
  worker.endTurn();
  await lead.prompted(2);
  await rig.inState("lead", "idle");
  expect(await printed(rig)).toMatch(/NEEDS YOU\nlead: Says that it needs you\n +│ NEEDS YOU: I reverted J-3/);
});

test("the cost is the period's, also of a removed worker", async () => {
  const rig = await startRig({}, { drivenClock: true });
  const lead = await (await rig.start("lead", { prompt: "hold", budget: { usd: 50 } })).prompted();
  const worker = await rig.child(lead, "worker");
  await spend(lead, 10);
  await spend(worker, 5);
  await rig.pass(7200);
  await spend(lead, 11);
  await spend(worker, 7);
  await rig.person.call("_acpmux/remove", { sessionId: "worker" });
  const [team] = await teamsOf(rig, { sinceSeconds: 3600 });
  expect([team, ...team.members].map(({ usage }) => usage.cost.amount)).toEqual([3, 1, 2]);
  expect(await printed(rig, "--since", "1h")).toMatch(
    /1 removed, \$3.00 in this time, and in all ~?\$18.00 of \$50\n.*worker +removed +\$2.00/s,
  );
  await rig.person.call("_acpmux/remove", { sessionId: "lead" });
  await rig.upgrade();
  expect(await printed(rig)).toMatch(/Removed: lead \(2 sessions, ~?\$18.00\)/);
});

test("a daily budget that the person has left spent, and a suggested task, need the person", async () => {
  const rig = await startRig();
  await rig.set("sessions.dailyBudget", 1);
  const agent = await (await rig.start("api", { prompt: "hold" })).prompted();
  await rig.as(agent).call("_acpmux/subsession/suggest", { title: "Drop the old table", prompt: "Drop it." });
  await spend(agent, 2);
  const { permissionId } = await rig.promptOf("api");
  expect(await printed(rig)).toContain("api: Waits for you (budget): The daily budget of $1 is used up");
  await rig.cli(["deny", "api", permissionId], { person: true });
  expect(await printed(rig)).toMatch(
    /api: The daily budget of \$1 is used up\n.*task accept.*\n +│ Drop the old table/,
  );
});

test("unlanded work never ages out, even of a removed session, and a mended conflict is gone", async () => {
  const { shop, child } = await openTeam({ drivenClock: true });
  await child("held", "echo held > held.txt");
  await shop.land("held");
  await shop.worker("gone", "echo gone > gone.txt");
  await shop.person.call("_acpmux/remove", { sessionId: "gone" });
  await shop.worker("api", "echo mine > a.txt");
  writeFiles(shop.project, { "a.txt": "theirs\n" });
  shop.git("commit", "-qam", "Move main");
  await expect(shop.land("api")).rejects.toThrow("conflicts");
  expect(await printed(shop)).toContain("conflicts with main");
  await shop.sh("api", "git commit -qam mine; git merge main >/dev/null; echo both > a.txt; git commit -qam merged");
  expect(await printed(shop)).not.toContain("conflict");
  await shop.pass(40 * DAY);
  const later = await printed(shop);
  for (const line of [
    /api: Not landed yet/,
    /held +landed on lead's branch/,
    /gone: Removed, but what it has not landed/,
  ])
    expect(later).toMatch(line);
});

test("a sandbox learns nothing of other teams, present or removed", async () => {
  const shop = await openWorkshop();
  await shop.worker("present", "acpmux report --blocked hidden");
  await shop.worker("former", "echo hidden > file");
  await shop.person.call("_acpmux/remove", { sessionId: "former" });
  await shop.worker("boxed", "true", { sandbox: true });
  const seen = await shop.sh("boxed", "acpmux digest --json");
  expect(JSON.parse(seen).teams.map(({ name }) => name)).toEqual(["boxed"]);
  expect(seen).not.toMatch(/present|former|hidden/);
});

test("in Markdown an agent's text stays text", async () => {
  const rig = await startRig();
  const text =
    "@octocat fixes #12, closes GH-3 and https://example.com/o/r/issues/4 www.example.com &#64;x\n![a](b.png) <img src=x>\n\n# Big\n- [x] done\n1. one\n---\n```\n    code :tada: $x$";
  const agent = await (await rig.start("_a_", { prompt: "hold", title: text })).prompted();
  await rig
    .as(agent)
    .call("_acpmux/subsession/report", { status: "done", summary: text, notTested: text, needsPerson: text });
  const markdown = await printed(rig, "--markdown");
  const html = marked.parse(markdown, { async: false });
  expect(new Set(html.match(/(?<=<)\w+/g))).toEqual(new Set(["h2", "ul", "li", "strong", "blockquote", "p", "em"]));
  for (const each of [markdown, html.replaceAll("&#39;", "'")]) expect(each).not.toMatch(/@\w|#\d|GH-\d|:\/\/|:tada/);
  expect(html.replaceAll("\u200b", "")).toContain("@octocat fixes #12, closes GH-3");
});

test("a large team stays short, and its one blocked worker leads", { timeout: 120_000 }, async () => {
  const rig = await startRig();
  await rig.start("lead");
  const blocked = await rig.start("stuck", { parent: "lead", wake: false });
  await rig.as(blocked).call("_acpmux/subsession/report", { status: "blocked", summary: "No access." });
  for (let count = 0; count < 18; count++) {
    await rig.start(`w${count}`, { parent: "lead", wake: false, prompt: "go" });
    await rig.inState(`w${count}`, "idle");
    await rig.person.call("_acpmux/stop", { sessionId: `w${count}` });
  }
  const digest = await printed(rig);
  expect(digest).toMatch(/^Needs you: stuck \(blocked\).*20 sessions, 18 finished/s);
  expect(digest.split("\n").length).toBeLessThan(24);
  expect(await printed(rig, "--all")).toContain("w17");
});

test("a digest from a 0.2.0 daemon still prints", async () => {
  const shop = new Workshop();
  shop.bin = releasedBin("0.2.0");
  await shop.open({ files: { "a.txt": "a\n" } });
  await shop.worker("api", "echo api > api.txt; echo Written.");
  await shop.land("api");
  await shop.worker("docs", "echo docs > docs.txt");
  shop.bin = BIN;
  expect(await printed(shop)).toMatch(/docs: Not landed yet.*api: 1 session, 1 landed on main.*│ Written/s);
  expect(await printed(shop, "--markdown")).toContain("**api** (landed on main)");
});

test("work that was left out, or undone with its lead's, is not counted as landed", { timeout: 120_000 }, async () => {
  const { shop, child } = await openTeam();
  await child("kept", "echo kept > kept.txt");
  await shop.land("kept");
  await child("cheat", "git rm -q test/sum.test.js");
  await shop.land("cheat", { keep: true });
  await shop.sh("cheat", "echo more > more.txt");
  await shop.land("cheat");
  await shop.land("lead", { without: ["cheat"] });
  const digest = await printed(shop);
  expect(digest).toContain("3 sessions, 2 landed on main, 1 left out");
  expect(digest).not.toContain("WORTH A LOOK");
  await shop.person.call("_acpmux/undo", { sessionId: "lead" });
  expect(await printed(shop)).toContain("3 sessions, 2 undone, 1 left out");
  await shop.person.call("_acpmux/remove", { sessionId: "kept" });
  expect(await printed(shop)).toMatch(/kept +removed\n +Undone on main/);
});

test("a reviewer is folded into its worker's line", { timeout: 120_000 }, async () => {
  const judge =
    "grep -q right answer.txt && acpmux report --approve Good. || acpmux report --reject Wrong. --needs-person Why?";
  const shop = await openWorkshop({ files: projectFile({ check: "true" }), onNotice: { judge, listener: "true" } });
  await shop.worker("w", "echo wrong > answer.txt", {
    worktree: true,
    policy: "approve-all",
    harness: "listener",
    review: "judge",
  });
  await expect(shop.land("w")).rejects.toThrow("Wrong.");
  await shop.person.call("_acpmux/wait", { sessionIds: ["w"] });
  const rejected = await printed(shop);
  expect(rejected).toMatch(/│ Why\?.*w: A judge reviewer rejected \w+\n +│ Wrong\..*w: 1 session, 1 not landed/s);
  expect(rejected).not.toContain("Not landed: ");
  await shop.sh("w", "echo right > answer.txt");
  await shop.land("w");
  expect(await printed(shop)).toMatch(/^w: 1 session, 1 landed on main.*reviewer approved.*Rejected 1 time/s);
});
