/** What goes wrong with runners: queues, lost jobs, crashes at this end, and runners that misbehave. */
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DONE, openBacklog } from "../support/backlog.js";
import { processesWhere } from "../support/engines/scratch.mjs";
import { letPass } from "../support/real-time.mjs";
import { openWorkshop, projectFile } from "../support/workshop.js";
import { startEngine } from "./support/engines.js";
import { openWitness } from "./support/witness.js";

const SLOWLY = { timeout: 60_000 };

const start = (shop, name, on, fields = {}) =>
  shop.person.call("_acpmux/start", { name, on, cwd: shop.project, policy: "approve-all", ...fields });
const send = (shop, sessionId, prompt) => shop.person.call("_acpmux/send", { sessionId, prompt });
const stop = (shop, sessionId) => shop.person.call("_acpmux/stop", { sessionId });
const waitsForRunner = (shop, name) => shop.rowWhen(name, ({ paused }) => paused?.reason === "runner");
const kinds = async (shop, name, kind, field) => (await shop.events(name, kind)).map((event) => event[field]);

/** Resolves with the result of the session's last turn, and what it printed. */
async function finished(shop, sessionId) {
  await shop.person.call("_acpmux/wait", { sessionIds: [sessionId] });
  const { text } = await shop.person.call("_acpmux/last", { sessionId });
  return { ...(await shop.events(sessionId, "turn_result")).at(-1), text: text.trim() };
}

/** The gateways of a daemon's jobs, found by the home in their orders. */
function gatewaysOf(shop) {
  const own = processesWhere("environ", (variables) => variables.includes(shop.home));
  return processesWhere("cmdline", (words) => words.includes("/gateway.js")).filter((pid) => own.includes(pid));
}

test("a job waits in Slurm's queue with no timeout, leaves it at a stop, and gets a resting agent's place", async () => {
  const [slurm, witness] = [await startEngine("slurm"), await openWitness()];
  const config = { runners: { farm: slurm.runner } };
  const shop = await openWorkshop({ config, files: projectFile({ check: "test -e late.txt" }) });
  const sandbox = { hosts: [witness.host] };
  for (const name of ["one", "two"]) await start(shop, name, ["farm"], { sandbox, prompt: witness.wait(name) });
  await Promise.all([witness.hears("one"), witness.hears("two")]);

  shop.reconfigure({ ...config, timeouts: { startSeconds: 5, runnerSeconds: 5 } });
  await start(shop, "late", ["farm"], { prompt: "echo ran | tee late.txt" });
  await expect.poll(slurm.queued).toHaveLength(1);
  const queued = await slurm.queued();
  await start(shop, "unwanted", ["farm"], { prompt: "true" });
  await expect.poll(slurm.queued).toHaveLength(2);
  await stop(shop, "unwanted");
  await expect.poll(slurm.queued).toEqual(queued);
  await letPass(5000);
  expect(await shop.row("late")).toMatchObject({ paused: { reason: "runner" } });
  expect(await slurm.queued()).toEqual(queued);
  shop.reconfigure(config);

  witness.release("one");
  expect(await finished(shop, "late")).toMatchObject({ outcome: "completed", text: "ran" });
  expect(await kinds(shop, "one", "agent_exited", "why")).toEqual([expect.stringContaining("its place")]);

  // The only place that the check can get is that of the agent whose work it checks.
  await shop.land("late");
  expect(shop.file("late.txt")).toBe("ran\n");
  expect(await shop.row("two")).toMatchObject({ state: "working" });

  await send(shop, "one", witness.wait("again"));
  await witness.hears("again");
  await start(shop, "last", ["farm"], { prompt: "true" });
  await expect.poll(slurm.queued).toHaveLength(1);
  const before = await slurm.jobs();
  const areGone = async (jobs) => (await slurm.jobs()).every((job) => !jobs.includes(job));
  process.kill((await shop.status()).keeperPid, "SIGKILL");
  await expect.poll(() => areGone(before), SLOWLY).toBe(true);

  await expect.poll(slurm.jobs, SLOWLY).toHaveLength(3);
  const next = await slurm.jobs();
  for (const pid of gatewaysOf(shop)) process.kill(Number(pid), "SIGKILL");
  await expect.poll(() => areGone(next), SLOWLY).toBe(true);
  await Promise.all(["one", "two", "last"].map((name) => stop(shop, name)));
  await expect.poll(slurm.jobs).toEqual([]);
});

test("ssh runners fill evenly up to their max, and a pool does without one that is removed", async () => {
  const [left, right, witness] = [await startEngine("sshd"), await startEngine("sshd"), await openWitness()];
  const runners = { left: { ...left.runner, max: 2 }, right: { ...right.runner, max: 1 } };
  const shop = await openWorkshop({ config: { runners } });
  const [pool, sandbox] = [["left", "right"], { hosts: [witness.host] }];
  const places = [];
  for (const name of ["a", "b", "c"]) {
    await start(shop, name, pool, { sandbox, prompt: witness.wait(name) });
    places.push((await shop.rowWhen(name, ({ runner }) => runner)).runner);
  }
  expect(places).toEqual(["left", "right", "left"]);
  await Promise.all(["a", "b", "c"].map((name) => witness.hears(name)));
  await start(shop, "d", pool, { prompt: "echo ran" });
  await waitsForRunner(shop, "d");
  const { teams } = await shop.person.call("_acpmux/digest", { sessionId: "d" });
  expect(teams[0].members).toMatchObject([{ outcome: "waiting", state: "waiting for a runner" }]);
  expect([(await left.jobs()).length, (await right.jobs()).length]).toEqual([2, 1]);
  witness.release("b");
  expect(await finished(shop, "d")).toMatchObject({ text: "ran" });
  expect(await shop.row("d")).toMatchObject({ runner: "right" });
  expect(await right.jobs()).toHaveLength(1);

  shop.reconfigure({ runners: { right: runners.right } });
  witness.release("a", "went on");
  expect(await finished(shop, "a")).toMatchObject({ outcome: "completed", text: "went on" });
  await Promise.all([stop(shop, "a"), stop(shop, "d")]);
  expect(await shop.sh("a", "echo moved")).toBe("moved");
  expect(await shop.row("a")).toMatchObject({ runner: "right" });

  shop.reconfigure({});
  await send(shop, "b", "echo ran");
  expect((await finished(shop, "b")).error).toMatchObject({
    reason: "runner.not_found",
    message: expect.stringContaining("config.json"),
  });
  await Promise.all([stop(shop, "a"), stop(shop, "c")]);
  await expect.poll(async () => [...(await left.jobs()), ...(await right.jobs())]).toEqual([]);
});

test("a turn goes on from its last checkpoint, whatever is lost, and narrowing reaches it", async () => {
  const [sshd, witness] = [await startEngine("sshd", { wire: true }), await openWitness()];
  const shop = await openWorkshop({ drivenClock: true });
  const { argv } = shop.baseConfig.harnesses.shell;
  const harnesses = { shell: { argv: ["/bin/sh", "-c", 'tee -a ~/heard | "$0" "$1"', ...argv] } };
  shop.reconfigure({ runners: { big: { ...sshd.runner, harnesses } } });
  const { worktree } = await shop.worker("w", "echo first > log", { on: ["big"], sandbox: { hosts: [witness.host] } });
  const logAtHome = () => readFileSync(join(worktree.path, "log"), "utf8");

  const step = (word) => `${witness.wait(word)} >> log`;
  await send(shop, "w", `${step("kept")}; ${step("lost")}; ${witness.wait("end")}; cat log`);
  const pass = async (word, times, text = "") => {
    await witness.hears(word, times);
    witness.release(word, text);
  };
  await pass("kept", 1, "kept\n");
  await witness.hears("lost");
  await shop.pass(180);
  await expect.poll(logAtHome).toBe("first\nkept\n");
  const losses = [
    async () => sshd.kill((await sshd.jobs())[0]),
    () => [sshd.server.cut(), sshd.server.mend()],
    () => process.kill(Number(gatewaysOf(shop)[0]), "SIGKILL"),
    async () => process.kill((await shop.status()).keeperPid, "SIGKILL"),
  ];
  for (const [index, lose] of losses.entries()) {
    await pass("lost", index + 1, "lost\n");
    await witness.hears("end", index + 1);
    await lose();
    await pass("kept", index + 2);
  }
  await pass("lost", 5, "last\n");
  await witness.hears("end", 5);
  expect(await sshd.jobs()).toHaveLength(1);
  const job = await sshd.jobs();
  await shop.kill();
  witness.release("end");
  await shop.launch();
  expect(await finished(shop, "w")).toMatchObject({ outcome: "completed", text: "first\nkept\nlast" });
  expect([logAtHome(), await sshd.jobs()]).toEqual(["first\nkept\nlast\n", job]);
  expect(await kinds(shop, "w", "turn_paused", "reason")).toEqual(losses.map(() => "runner"));
  expect(await kinds(shop, "w", "turn_result", "outcome")).toEqual(["completed", "completed"]);
  expect((await shop.cli(["digest", "w"])).stdout).toContain("Lost its job on a runner 4 times");
  expect(await shop.sh("w", "grep -c 'machine that you ran on was los[t]' ~/heard")).toBe("1");

  await send(shop, "w", `${witness.wait("narrowing")}; ${witness.say("wider")}; tail -n 2 ~/heard`);
  await witness.hears("narrowing");
  expect((await shop.cli(["session", "set", "w", "--revoke", witness.host, "--mode", "plan"])).code).toBe(0);
  witness.release("narrowing");
  await finished(shop, "w");
  expect(await shop.sh("w", `${witness.say("wider")}; grep "set_mod[e]" ~/heard | tail -n 1`)).toContain('"plan"');
  expect(witness.heard).not.toContain("wider");
});

test("a report whose files were lost never lands, and a lost check is not held against the worker", async () => {
  const [sshd, witness] = [await startEngine("sshd"), await openWitness()];
  const shop = await openBacklog({
    check: witness.wait("check"),
    config: { runners: { big: sshd.runner } },
    onNotice: { worker: `${witness.wait("reminded")}; touch whole.txt; ${DONE}` },
  });
  const work = `touch half.txt; ${DONE}; touch whole.txt; ${witness.wait("reported")}`;
  const ticket = shop.ticket("a", `if [ "$(${witness.wait("begun")})" = work ]; then ${work}; fi`);
  await shop.feed([ticket], { on: ["big"], sandbox: { hosts: [witness.host] } });
  const killJobs = async () => Promise.all((await sshd.jobs()).map(sshd.kill));
  const killKeeper = async () => process.kill((await shop.status()).keeperPid, "SIGKILL");
  for (const [index, lose] of [killJobs, killKeeper].entries()) {
    await witness.hears("begun", index + 1);
    witness.release("begun", "work");
    await witness.hears("reported", index + 1);
    await lose();
  }
  await witness.hears("begun", 3);
  witness.release("begun");
  await witness.hears("reminded");
  expect(witness.heard).not.toContain("check");
  witness.release("reminded");

  await witness.hears("check");
  await killJobs();
  await witness.hears("check", 2);
  witness.release("check");
  expect(await shop.ended()).toMatchObject({ a: "landed" });
  expect(await shop.onTeamBranch()).toContain("whole.txt");
  expect(await kinds(shop, "a", "chore", "status")).not.toContain("failed");
  expect(witness.heard.filter((word) => word === "reminded")).toHaveLength(1);
});

test("a runner that fails, babbles, floods or never reads harms only its own session", async () => {
  const [down, mute] = [await startEngine("sshd", { wire: true }), await startEngine("sshd", { wire: true })];
  down.server.cut();
  mute.server.loseReplies();
  const shop = await openWorkshop({ drivenClock: true });
  const marks = shop.folder("marks");
  const mock = (name, script) => {
    const path = join(shop.root, `${name}.sh`);
    writeFileSync(path, `export HOME=${shop.folder("far")}\necho $$ >> ${marks}/pids\n${script}\n`);
    return { command: ["/bin/sh", path] };
  };
  const greet = (hasPrograms) => `printf '\\nacpmux-job ${hasPrograms}\\n'`;
  const failing = {
    refusing: ["echo 'srun: error: Invalid partition name' >&2; exit 1", /Invalid partition name/],
    babbling: [`${greet(1)}; head -c 4000 /dev/zero | tr '\\0' x; exec sleep 600`, /cannot read|line was closed/],
    flooding: ["exec yes", /without a greeting/],
    floodingLater: [`${greet(1)}; exec yes`, /cannot read|line was closed/],
    floodingErrors: ["yes complaint >&2", /flooded/],
    deaf: [`${greet(0)}; exec sleep 600`, /did not answer/],
  };
  const runners = {
    ...Object.fromEntries(Object.entries(failing).map(([name, [script]]) => [name, mock(name, script)])),
    ...{ down: down.runner, mute: mute.runner },
    chatty: mock("chatty", `printf 'Welcome!\\n\\377\\0 acpmux-job 7 no newline'; exec "$@"`),
  };
  shop.reconfigure({ runners });
  await shop.worker("sound", "true", { on: ["chatty"] });

  shop.reconfigure({ runners, timeouts: { runnerSeconds: 1 } });
  const complaints = {
    ...Object.fromEntries(Object.entries(failing).map(([name, [, complaint]]) => [name, complaint])),
    ...{ down: /Connection (closed|reset)/, mute: /did not answer/ },
  };
  const errors = Promise.all(
    Object.keys(complaints).map(async (name) => {
      const prompt = `touch ran ${marks}/ran`;
      const error = await start(shop, name, [name], { prompt }).then(
        async () => (await finished(shop, name)).error,
        (refusal) => refusal,
      );
      return [name, `${error?.reason}: ${error?.message}`];
    }),
  );
  let isOver = false;
  void errors.finally(() => (isOver = true));
  for (let turn = 0; !isOver; turn++) {
    expect(await shop.sh("sound", `sleep 0.5; echo ${turn}`)).toBe(`${turn}`);
    await shop.pass(2);
  }
  for (const [name, said] of await errors) {
    expect.soft(said).toMatch(`runner.failed: ${name} lost 5 jobs in a row`);
    expect.soft(said).toMatch(complaints[name]);
  }
  expect(existsSync(join(marks, "ran"))).toBe(false);
  expect(await shop.events("sound", "agent_exited")).toEqual([]);

  shop.reconfigure({ runners });
  expect(await shop.worker("second", "true", { on: ["refusing", "chatty"] })).toMatchObject({ runner: "chatty" });
  await shop.cli(["daemon", "stop", "--end-agents"]);
  const pids = readFileSync(join(marks, "pids"), "utf8").trim().split("\n");
  await expect.poll(() => processesWhere("cmdline", Boolean).filter((pid) => pids.includes(pid))).toEqual([]);
});

test("a check that is given up leaves no job in the queue, and one that runs misses no script", async () => {
  const slurm = await startEngine("slurm");
  const later = { ...slurm.runner, args: ["--begin=now+600"] };
  const wrong = { ...slurm.runner, harnesses: { shell: { argv: ["node", "/nowhere/agent.mjs"] } } };
  const shop = await openWorkshop({ config: { runners: { later, wrong } } });
  const check = shop.spawn(["runner", "check", "later"]);
  await expect.poll(slurm.queued).toHaveLength(1);
  check.kill("SIGKILL");
  await expect.poll(slurm.jobs).toEqual([]);
  expect((await shop.cli(["runner", "check", "wrong"])).stdout).toMatch(/harness shell +lacking +.nowhere/);
});
