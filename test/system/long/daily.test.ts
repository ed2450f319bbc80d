import { expect, test } from "vitest";
import { reasonOf } from "../../support/daemon.js";
import { startRig } from "../../support/rig.js";

const steerable = (outcome) => (agent) =>
  Object.assign(agent.handlers, {
    initialize: () => ({ protocolVersion: 1, _meta: { steering: { supported: true } } }),
    "_session/steering": () => outcome(),
  });

test("send --now goes into the running turn once, over a crash, and streams that turn's end", async () => {
  const rig = await startRig();
  let inject: (result) => void;
  rig.onPuppet = steerable(
    () =>
      new Promise((resolve) => {
        inject = resolve;
      }),
  );
  const agent = await (await rig.start("api", { prompt: "hold" })).prompted();
  const sending = rig.cli(["send", "api", "--now", "use tabs"]);
  await agent.until(() => inject);
  await rig.kill();
  inject({ outcome: "injected" });
  await rig.launch();
  await rig.rowWhen("api", ({ queued }) => queued === 0);
  agent.say("With tabs.");
  agent.endTurn();
  expect(await sending).toMatchObject({ code: 0, stdout: "With tabs.\n" });
  expect([agent.prompts, agent.methods().filter((method) => method.includes("steer")).length]).toEqual([["hold"], 1]);
});

test("a parent's urgent message cancels a turn that cannot be steered, and goes before the queue", async () => {
  const rig = await startRig();
  const lead = await rig.start("lead");
  const worker = await rig.child(lead, "worker");
  for (const now of [false, true])
    await rig.as(lead).call("_acpmux/subsession/send", { sessionId: "worker", text: now ? "urgent" : "later", now });
  expect((await worker.prompted(3)).prompts).toEqual(["hold", "urgent", "later"]);
});

test("queued prompts are listed, edited and withdrawn, but not once they have begun", async () => {
  const rig = await startRig();
  const agent = await (await rig.start("api", { prompt: "hold", promptId: "running" })).prompted();
  for (const promptId of ["first", "second"])
    await rig.person.call("_acpmux/send", { sessionId: "api", prompt: promptId, promptId });
  await rig.cli(["session", "queue", "api", "--drop", "fir"]);
  expect((await rig.cli(["session", "queue", "api", "--edit", "second", "new", "words"])).stdout).toMatch(
    /PROMPT\nsecond +new words\n$/,
  );
  expect(
    await reasonOf(rig.person.call("_acpmux/queue/edit", { sessionId: "api", promptId: "running", prompt: null })),
  ).toBe("request.invalid");
  agent.endTurn();
  expect((await agent.prompted(2)).prompts).toEqual(["hold", "new words"]);
});

test("a failed command, an unasked edit and a denial show in run --json, tail, export and search", async () => {
  const rig = await startRig();
  const running = rig.cli(["run", "-n", "api", "--policy", "approve-edits", "--deny", "execute:rm*", "--json", "hold"]);
  const agent = await (await rig.agent("api")).prompted();
  const call = (toolCallId, fields) => agent.update({ sessionUpdate: "tool_call", toolCallId, ...fields });
  const edit = {
    kind: "edit",
    title: "Edit a.js",
    content: [{ type: "diff", path: "a.js", oldText: "one\r\n", newText: "two\r\n" }],
  };
  call("edit", edit);
  await agent.permission({ toolCallId: "edit", ...edit });
  call("edit", { status: "completed", content: [] });
  call("test", {
    title: "npm test",
    status: "failed",
    _meta: { terminal_output_delta: { data: "```\nAssertionError in zebra\n" }, terminal_exit: { exit_code: 3 } },
  });
  call("start", { title: "mcp__acpmux__start_session", status: "completed", rawInput: { name: "tests" } });
  await agent.command("rm -rf /");
  await agent.spend(100, 0.5);
  agent.endTurn();
  expect(JSON.parse((await running).stdout)).toMatchObject({
    usage: { cost: { amount: 0.5 } },
    failed: [{ title: "npm test", exitCode: 3 }],
    denied: [{ title: "rm -rf /", by: "rule" }],
  });
  const tail = (await rig.cli(["session", "tail", "api"])).stdout;
  expect(tail).toContain(
    "✓ Edit a.js (allowed by approve-edits)\n  a.js\n  -one\n  +two\n✗ npm test (exit 3)\n  ```\n  AssertionError in zebra\n✓ Started tests",
  );
  expect((await rig.cli(["session", "export", "api"])).stdout).toContain(
    "- ✗ npm test (exit 3)\n\n  ````\n  ```\n  AssertionError in zebra\n  ````",
  );
  expect((await rig.cli(["search", "assertion"])).stdout).toMatch(/api .*zebra.* --at \d+/);
});

test("scripts get --timeout, --rm, filters, many names and the right help", async () => {
  const rig = await startRig();
  expect((await rig.cli(["run", "--timeout", "0.2", "--rm", "hold"])).code).toBe(3);
  expect(await rig.names()).toEqual([]);
  for (const name of ["a", "b"]) await rig.start(name);
  await rig.start("c", { cwd: rig.folder("other") });
  expect((await rig.cli(["session", "stop", "a", "typo"])).code).toBe(4);
  await rig.cli(["session", "stop", "b", "c"]);
  const listed = async (...flags) =>
    JSON.parse((await rig.cli(["ls", "--json", ...flags])).stdout).sessions.map(({ name }) => name);
  expect([await listed("--state", "stopped"), await listed("--cwd", ".")]).toEqual([
    ["b", "c"],
    ["a", "b"],
  ]);
  expect((await rig.cli(["help", "session", "set"])).stdout).toMatch(/^Usage: acpmux session set/);
});

test("a watch with deltas is sent each request once", async () => {
  const rig = await startRig();
  const agent = await rig.start("api");
  const seen = [];
  await new Promise((resolve) => rig.connect().watch({ deltas: true }, (changes) => resolve(seen.push(changes))));
  for (const command of ["a", "b", "c"]) await Promise.race([agent.command(command), agent.sync()]);
  const [first] = await rig.pending();
  await rig.respond(rig.local, first);
  await expect.poll(() => seen.flatMap(({ closed }) => closed)).toEqual([first.permissionId]);
  expect(seen.flatMap(({ prompts }) => prompts.map(({ command }) => command))).toEqual(["a", "b", "c"]);
});
