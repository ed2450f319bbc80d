import { once } from "node:events";
import { existsSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { replyText } from "../../src/transcript/updates.js";
import { refusal } from "../support/daemon.js";
import { commit } from "../support/git.js";
import { hearNotices } from "../support/notices.js";
import { isRunning } from "../support/processes.js";
import { Rig } from "../support/rig.js";
import { Workshop } from "../support/workshop.js";
import { onSmallDisk } from "./support/small-disk.js";

async function smallRig(rig = new Rig()) {
  const disk = await onSmallDisk(rig, 64);
  await rig.launch();
  await expect.poll(() => statSync(disk.inside("acpmux.db.reserve")).size).toBe(6 << 20);
  return { rig, disk };
}

const untilWell = (rig) => expect.poll(async () => (await rig.status()).problems).toEqual([]);

/** The database shares the disk that git fills for a moment, and the daemon refuses all work until it has saved again. */
async function onceAdmitted(shop, call) {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (error.reason !== "disk_full" || !error.message.startsWith("Nothing was done")) throw error;
      await untilWell(shop);
    }
  }
}

test("on a full disk what is refused never runs, and stopping and narrowing work and are saved", async () => {
  const { rig, disk } = await smallRig();
  const wide = { prompt: "hold", policy: "approve-all", mode: "bypassPermissions" };
  const agents = [];
  for (const name of ["stopped", "narrowed", "ended"]) agents.push(await (await rig.start(name, wide)).prompted());
  disk.fill();

  for (const args of [
    ["send", "ended", "refused"],
    ["run", "refused"],
  ]) {
    const { code, stderr } = await rig.cli([...args, "--json"]);
    expect([code, JSON.parse(stderr).error.reason]).toEqual([1, "disk_full"]);
  }
  expect((await rig.cli(["session", "stop", "stopped"])).code).toBe(0);
  expect((await rig.cli(["session", "set", "narrowed", "--policy", "ask", "--mode", "default"])).code).toBe(0);
  expect(agents.map(({ pid }) => isRunning(pid))).toEqual([false, false, true]);
  // Not even the room that the reserve gave is left.
  disk.fill();
  expect((await rig.cli(["daemon", "stop", "--end-agents"])).code).toBe(0);
  expect(isRunning(agents[2].pid)).toBe(false);

  disk.free();
  await rig.launch();
  expect(await rig.row("stopped")).toMatchObject({ state: "stopped" });
  expect(await rig.row("narrowed")).toMatchObject({ effectivePolicy: "ask", mode: "default" });
  await rig.prompt("ended", "later");
  expect(rig.puppets.flatMap(({ prompts }) => prompts).filter((text) => text.includes("refused"))).toEqual([]);
});

test("the person is told of a full disk", async () => {
  const rig = new Rig();
  const next = hearNotices(rig);
  const { disk } = await smallRig(rig);
  const agent = await (await rig.start("a", { prompt: "hold" })).prompted();
  disk.fill();
  agent.update({ sessionUpdate: "tool_call", toolCallId: "1", title: "t", rawInput: "x".repeat(500_000) });
  expect(await next()).toEqual({ event: "disk", session: "", text: expect.stringContaining("acpmux gc") });
});

test("a daemon starts on a full disk, and removing a session that is larger than the reserve mends it", async () => {
  const { rig, disk } = await smallRig();
  const agent = await (await rig.start("big", { prompt: "hold" })).prompted();
  for (let index = 0; index < 5000; index++)
    agent.update({ sessionUpdate: "tool_call", toolCallId: `${index}`, title: "t", rawInput: "x".repeat(4000) });
  agent.endTurn();
  await rig.inState("big", "idle");
  await rig.kill();
  disk.fill();
  await rig.launch();
  expect((await rig.cli(["session", "rm", "big"])).code).toBe(0);
  await untilWell(rig);
  expect([(await rig.cli(["run", "hi"])).stdout, existsSync(disk.inside("filler"))]).toEqual(["echo: hi\n", true]);
});

test("a turn that meets a full disk says so, waits, and loses nothing", async () => {
  const { rig, disk } = await smallRig();
  const run = rig.spawn(["run", "-q", "-n", "a", "hold"]);
  run.stdout.resume();
  const agent = await (await rig.agent("a")).prompted();
  disk.fill();
  const pieces = Array.from({ length: 2000 }, (_, index) => `${index} ${"x".repeat(4000)}`);
  for (const piece of pieces) agent.say(piece);
  agent.endTurn();
  expect(String(await once(run.stderr, "data"))).toContain("is full");
  disk.free();
  expect(await once(run, "close")).toEqual([0, null]);
  expect((await rig.events("a")).map((event) => replyText(event) ?? "").join("") === pieces.join("")).toBe(true);
});

/** Plays a team's life. Each call is followed by a look at whether it happened, which must agree with its answer. */
async function playLife(rig, life, counts) {
  const [lead, worker] = [`lead${life}`, `worker${life}`];
  async function step(call, happened) {
    for (;;) {
      const refusal = await call().then(
        () => undefined,
        (error) => error,
      );
      if (!refusal) return expect.poll(happened).toBe(true);
      expect(refusal.reason).toBe("disk_full");
      counts.refused++;
      await untilWell(rig);
      expect(await happened()).toBe(false);
    }
  }
  const person = (method, params) => () => rig.person.call(`_acpmux/${method}`, params);
  const exists = (name) => async () => (await rig.names()).includes(name);
  const rowHas = (name, holds) => async () => holds(await rig.row(name));

  await step(person("start", { name: lead, cwd: rig.project, prompt: "hold", policy: "approve-edits" }), exists(lead));
  const leader = await (await rig.agent(lead)).prompted();
  const asLead = rig.as(leader);
  await step(
    () => asLead.call("_acpmux/subsession/start", { name: worker, prompt: "hold", wake: false }),
    exists(worker),
  );
  const agent = await (await rig.agent(worker)).prompted();
  await step(
    person("send", { sessionId: worker, prompt: "second" }),
    rowHas(worker, ({ queued }) => queued === 1),
  );
  const allowed = agent.command("make");
  const request = await rig.promptOf(worker);
  await step(
    () => rig.respond(rig.person, request, { optionId: "yes" }),
    rowHas(worker, ({ waitingOn }) => !waitingOn),
  );
  expect(await allowed).toBe("yes");
  await step(
    person("set_policy", { sessionId: lead, policy: "ask" }),
    rowHas(worker, (row) => row.effectivePolicy === "ask"),
  );
  agent.endTurn();
  await rig.inState(worker, "idle");
  await step(person("stop", { sessionId: lead }), () => !leader.alive && !agent.alive);
  await expect
    .poll(async () => (await rig.events(worker, "turn_result")).map(({ outcome }) => outcome))
    .toEqual(["completed", "completed"]);
  await step(person("remove", { sessionId: lead }), async () => (await rig.names()).length === 0);
  expect(rig.puppets.splice(0).flatMap(({ prompts }) => prompts)).toEqual(["hold", "hold", "second"]);
  asLead.close();
}

test.each([
  ["once", 1],
  ["and so does its retry", 2],
])(
  "whichever commit of a team's life fails %s, each call happened or was refused",
  { timeout: 600_000 },
  async (_how, count) => {
    const rig = new Rig();
    rig.preload = join(import.meta.dirname, "support/failing-commits.mjs");
    await rig.launch();
    const failFrom = async (from) => {
      rig.process.send({ from, count });
      return (await once(rig.process, "message"))[0];
    };
    const counts = { lives: 0, refused: 0 };
    for (let nth = 1; ; nth++) {
      await failFrom(nth);
      await playLife(rig, nth, counts);
      counts.lives++;
      const commits = await failFrom(Number.MAX_SAFE_INTEGER);
      await untilWell(rig);
      if (commits < nth) break;
    }
    console.log(counts);
    expect(counts.lives > 20 && counts.refused > 0).toBe(true);
  },
);

test("a file that a full disk kept out of a worker's checkout is not taken for its work", async () => {
  const shop = new Workshop();
  shop.prepare({});
  await onSmallDisk(shop, 48);
  await shop.launch();
  await shop.worker("w", "touch first.txt");
  commit(shop.project, { "large.txt": "line\n".repeat(12_000_000) });
  const whole = shop.git("rev-parse", "main:large.txt");
  await shop.land("w", { keep: true });
  await onceAdmitted(shop, () => shop.sh("w", "touch second.txt"));
  expect((await refusal(onceAdmitted(shop, () => shop.land("w")))).message).toContain("large.txt");
  expect(shop.git("rev-parse", "main:large.txt")).toBe(whole);
});

const LARGE = "yes line | head -c 30000000";

/** A workshop on a small disk. `leave` takes all of that disk but so many MiB. */
async function smallWorkshop() {
  const shop = new Workshop();
  shop.prepare({ files: { "a.txt": "old\n", "large.txt": "small\n" } });
  const disk = await onSmallDisk(shop, 96);
  await shop.launch();
  const leave = (mebibytes) => {
    disk.fill();
    truncateSync(disk.inside("filler"), statSync(disk.inside("filler")).size - (mebibytes << 20));
  };
  // The database may have met the full disk too, and the daemon then takes a moment to notice the room.
  const free = () => {
    disk.free();
    return vi.waitFor(() => shop.person.call("_acpmux/start", { cwd: shop.project }), {
      timeout: 20_000,
      interval: 200,
    });
  };
  return { shop, leave, free };
}

test("a land that a full disk stops in a lead's checkout leaves nothing there for the lead to land", async () => {
  const { shop, leave, free } = await smallWorkshop();
  await shop.worker("lead", "echo mine > mine.txt");
  await shop.sh(
    "lead",
    `acpmux run -q -n api --worktree '${LARGE} > large.txt; echo new | tee a.txt b.txt; git add .; git commit -m large'`,
  );
  leave(16);
  const { message } = await refusal(onceAdmitted(shop, () => shop.land("api")));
  await free();
  await shop.land("lead", { keep: true });
  expect(shop.git("diff", "--name-only", "main~", "main")).toBe("mine.txt");
  expect(message).toMatch(/large\.txt.*Nothing was landed/);
  await shop.land("api");
  expect(await shop.sh("lead", "wc -c < large.txt")).toBe("30000000");
});

test.each([
  ["apart from the work", "echo mine > mine.txt", "mine.txt"],
  ["with a conflict", "echo mine > a.txt", "a.txt"],
])("a sync %s that a full disk stops leaves only the session's own work", async (_, work, changed) => {
  const { shop, leave, free } = await smallWorkshop();
  await shop.worker("w", work);
  commit(shop.project, { "a.txt": "new\n", "b.txt": "new\n", "large.txt": "line\n".repeat(6_000_000) });
  leave(16);
  const { message } = await refusal(onceAdmitted(shop, () => shop.person.call("_acpmux/sync", { sessionId: "w" })));
  await free();
  expect(await shop.sh("w", "git add .; git diff --cached --name-only main~")).toBe(changed);
  expect(message).toMatch(/was not synced.*large\.txt/);
});

test("a rewind that a full disk stops leaves the files as they were, committed or not", async () => {
  const { shop, leave, free } = await smallWorkshop();
  await shop.worker("w", `${LARGE} > large.txt; echo first | tee a.txt b.txt`);
  await shop.sh("w", "echo second | tee a.txt large.txt c.txt; rm b.txt");
  await shop.person.call("_acpmux/checkpoints", { sessionId: "w" });
  leave(16);
  const rewind = () => shop.person.call("_acpmux/rewind", { sessionId: "w", turn: 1 });
  const { message } = await refusal(onceAdmitted(shop, rewind));
  await free();
  await shop.land("w");
  const landed = ["a.txt", "b.txt", "c.txt", "large.txt"].map((path) => shop.file(path)?.slice(0, 20));
  expect(landed).toEqual(["second\n", undefined, "second\n", "second\n"]);
  expect(message).toMatch(/was not rewound.*large\.txt/);
});
