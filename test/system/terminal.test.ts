import { expect, test } from "vitest";
import { PERSON_KEY } from "../support/daemon.js";
import { startRig } from "../support/rig.js";
import { openWorkshop, projectFile } from "../support/workshop.js";
import { inTerminal } from "./support/terminal.js";

const AS_PERSON = { ACPMUX_PERSON_KEY: PERSON_KEY };

test("attach shows the transcript, prompts, asks inline, cancels and detaches", async () => {
  const rig = await startRig();
  const agent = await rig.start("api");
  await rig.prompt("api", "earlier");
  const terminal = inTerminal(rig, ["attach", "api"], AS_PERSON);
  await terminal.shows(/echo: earlier\n\napi idle/);
  terminal.paste("hold this\nand this");
  terminal.press("Enter");
  expect((await agent.prompted(2)).prompts[1]).toBe("hold this\nand this");

  terminal.press("half a thought");
  await terminal.shows(/> half a thought$/);
  const allowed = (await rig.child(agent, "worker")).command("make");
  await terminal.shows(/1 waiting: Tab.*\n> half a thought$/);
  terminal.press("Tab");
  await terminal.shows(/worker waits on a permission\n +\$ make[\s\S]*Allow it\?/);
  terminal.press("you know, ok and then", "Enter");
  await terminal.shows(/nothing was decided/);
  expect(await rig.pending()).toHaveLength(1);
  terminal.press("C-u", "y", "Enter");
  expect(await allowed).toBe("yes");
  await terminal.shows(/api working.*\n> half a thought$/);
  terminal.resize(40, 12);
  agent.say("still here\x1b[2J\x1b]0;title\x07 after a resize");
  await terminal.shows(/still here after a resize\n\napi working/);
  terminal.press("C-c");
  await terminal.shows(/The turn was cancelled\.\n\napi idle/);
  terminal.press("C-u", "hold again", "Enter");
  await agent.prompted(3);
  terminal.press("C-d");
  await terminal.shows(/exit 0/);
  expect((await rig.row("api")).state).toBe("working");
});

test("bare acpmux shows the live tree, decides what waits, and attaches", async () => {
  const rig = await startRig();
  const lead = await rig.start("lead");
  const terminal = inTerminal(rig, [], { ...AS_PERSON, NO_COLOR: "1" });
  await terminal.shows(/▸ lead +idle/);
  const answered = (await rig.child(lead, "worker")).question();
  await terminal.shows(/└ worker +input: question[\s\S]*worker question +Which DB\?/);
  expect(terminal.screen("-e")).not.toMatch(/\[3\dm/);
  terminal.resize(44, 10);
  await terminal.shows(/^acpmux +2 sessions[\s\S]*q quit$/);
  terminal.press("d");
  await terminal.shows(/Type a number/);
  terminal.press("2", "Enter");
  expect((await answered).content).toEqual({ question_0: "SQLite" });
  await terminal.shows(/0 waiting/);
  terminal.press("Down", "Enter");
  await terminal.shows(/worker working.*\n>$/);
  terminal.press("C-d");
  await terminal.shows(/▸ └ worker/);
  terminal.resize(80, 24);
  terminal.press("/", "work", "Enter");
  await terminal.shows(/1 session with "work"/);
  terminal.press("x");
  await terminal.shows(/Type "remove"/);
  terminal.press("remove", "Enter");
  await terminal.shows(/No session matches/);
  expect(await rig.names()).toEqual(["lead"]);
  terminal.press("q");
  await terminal.shows(/exit 0/);
});

test("run asks for a permission inline, with no passphrase", async () => {
  const rig = await startRig();
  const terminal = inTerminal(rig, ["run", "-n", "api", "hold"]);
  const agent = await (await rig.agent("api")).prompted();
  const allowed = agent.command("make");
  await terminal.shows(/Allow it\?/);
  terminal.press("y", "Enter");
  expect(await allowed).toBe("yes");
  agent.endTurn();
  await terminal.shows(/Allowed by the opener[\s\S]*exit 0/);
});

test("attach renders Markdown, completes, edits the queue, switches the model, recalls history, and keeps the cursor at the caret", async () => {
  const rig = await startRig();
  const agent = await rig.start("api");
  await rig.prompt("api", "from last time");
  agent.update({
    sessionUpdate: "available_commands_update",
    availableCommands: [{ name: "review", description: "Review code" }],
  });
  const terminal = inTerminal(rig, ["attach", "api"], AS_PERSON);
  await terminal.shows(/api idle/);
  terminal.press("Up");
  await terminal.shows(/> from last time$/);
  terminal.press("C-u", ":model large", "Enter");
  await terminal.shows(/api idle +large/);
  terminal.press("hold", "Enter");
  await agent.prompted(2);
  agent.say("## Done\n\n| 名前 | n |\n| - | - |\n| abc | **1** |\n\n- one\n\n");
  await terminal.shows(/Done\n\n名前 {2}n\nabc {3}1\n\n• one/);
  terminal.press("/rev");
  await terminal.shows(/\/review +Review code/);
  terminal.press("Tab", "this", "Enter");
  await terminal.shows(/queued: \/review this/);
  terminal.press("C-r");
  await terminal.shows(/> \/review this$/);
  terminal.press("C-u", "日本語", "Left");
  await expect.poll(terminal.cursor).toBe(`6,${terminal.screen().split("\n").length - 1}`);
  terminal.press("C-s");
  expect((await agent.prompted(3)).prompts.at(-1)).toBe("日本語");
});

test("attach and the overview show a diff and land it, and an unknown command reaches no model", async () => {
  const shop = await openWorkshop();
  await shop.worker("api", "echo from api > api.txt");
  await shop.worker("docs", "echo from docs > docs.txt");
  const terminal = inTerminal(shop, [], { ...AS_PERSON, GIT_PAGER: "cat" });
  await terminal.shows(/▸ docs/);
  terminal.press("v");
  await terminal.shows(/\+from docs[\s\S]*land it on main/);
  terminal.press("land", "Enter");
  await terminal.shows(/docs: .*main[\s\S]*Enter goes back/);
  terminal.press("Enter");
  await terminal.shows(/▸ docs/);
  terminal.press("Up", "Enter");
  await terminal.shows(/api idle/);
  terminal.press(":dif", "Enter");
  await terminal.shows(/That is no command[\s\S]*> :dif$/);
  terminal.press("f", "Enter");
  await terminal.shows(/\+from api[\s\S]*land it on main/);
  terminal.press("Enter");
  await terminal.shows(/api idle.*\n>$/);
  expect(shop.file("api.txt")).toBeUndefined();
  terminal.press(":land", "Enter");
  await terminal.shows(/api\.txt +added[\s\S]*Type "land"[^◇]*$/);
  terminal.press("land", "Enter");
  await terminal.shows(/api: .*main[\s\S]*api idle/);
  expect([shop.file("api.txt"), shop.file("docs.txt")]).toEqual(["from api\n", "from docs\n"]);
  expect(await shop.events("api", "user_message")).toHaveLength(1);
});

test("the terminal asks once for equal commands, and says for how many", async () => {
  const rig = await startRig();
  const lead = await rig.start("lead");
  const workers = [await rig.child(lead, "one"), await rig.child(lead, "two")];
  const replies = workers.map((worker) => worker.command("npm test"));
  const terminal = inTerminal(rig, [], AS_PERSON);
  await terminal.shows(/\w+ \+1 permission +npm test/);
  terminal.press("d");
  await terminal.shows(/and so does \w+[\s\S]*for all 2: allow it once[\s\S]*Allow it\?/);
  terminal.press("y", "Enter");
  expect(await Promise.all(replies)).toEqual(["yes", "yes"]);
  await terminal.shows(/0 waiting/);
});

test("diff shows what changed in a session's own folder, and touches neither index nor objects", async () => {
  const shop = await openWorkshop({ files: { "a.txt": "old\n", "sub/b.txt": "" } });
  await shop.worker("api", "sleep 1; echo new > ../a.txt; git commit -qam A; echo loose > 'c d.txt'", {
    cwd: `${shop.project}/sub`,
    policy: "approve-all",
  });
  const before = [shop.git("status", "--porcelain"), shop.git("count-objects")];
  const { stdout, stderr } = await shop.cli(["diff", "api"]);
  expect(stdout.match(/^[-+]\w+$/gm)).toEqual(["-old", "+new", "+loose"]);
  expect(stderr).toContain("api has no worktree");
  expect([shop.git("status", "--porcelain"), shop.git("count-objects")]).toEqual(before);
  await shop.worker("plain", "true", { cwd: shop.folder("plain"), policy: "approve-all" });
  expect((await shop.cli(["diff", "plain"])).stderr).toContain("no repository");
  await shop.sh("plain", "sleep 1; git init -q; touch first; git add .; git commit -qm First");
  expect((await shop.cli(["diff", "plain", "--stat"])).stdout).toMatch(/first +added/);
});

test("the diff of a session's own folder marks a file that git's settings include", async () => {
  const shop = await openWorkshop({ files: { "team.cfg": "", "sub/b.txt": "" } });
  shop.git("config", "include.path", "../team.cfg");
  await shop.worker("api", "echo '# more' > ../team.cfg; echo b > b.txt", {
    cwd: `${shop.project}/sub`,
    policy: "approve-all",
  });
  const { files } = await shop.person.call("_acpmux/diff", { sessionId: "api" });
  expect(files.filter(({ runsCode }) => runsCode).map(({ path }) => path)).toEqual(["team.cfg"]);
});

test("Ctrl-C at a land in attach says that it goes on, and stays attached", async () => {
  const shop = await openWorkshop({ files: projectFile({ check: "sleep 600" }) });
  await shop.worker("api", "touch api.txt");
  const terminal = inTerminal(shop, ["attach", "api"], AS_PERSON);
  await terminal.shows(/api idle/);
  terminal.press(":land", "Enter");
  await terminal.shows(/Type "land"/);
  terminal.press("land", "Enter");
  await shop.rowWhen("api", ({ activity }) => activity === "landing");
  terminal.press("C-c");
  await terminal.shows(/The land goes on[\s\S]*api working/);
});
