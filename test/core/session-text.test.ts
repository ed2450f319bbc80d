import { expect, test } from "vitest";
import { startRig } from "../support/rig.js";

const FROM_LEAD = /^\[acpmux\] A message from session lead.*:\n\n\/logout \\@secret$/;
const WORDS = "/logout @secret";

test("however a session's words become a prompt, they come under its name and are only text", async () => {
  const rig = await startRig();
  const lead = await rig.start("lead");
  const client = rig.as(lead);
  await client.call("_acpmux/subsession/start", { name: "started", prompt: WORDS, wake: false });
  await client.call("_acpmux/dispatch", { name: "dispatched", brief: WORDS, wake: false });
  await rig.cli(["run", "-n", "shell", WORDS], { env: lead.env });
  await client.call("_acpmux/subsession/send", { sessionId: "started", text: WORDS });
  const { taskId } = await client.call("_acpmux/subsession/suggest", { title: "A task", prompt: WORDS });
  const task = await rig.row((await rig.person.call("_acpmux/task_accept", { taskId })).sessionId);
  for (const [name, count] of [
    ["started", 2],
    ["dispatched", 1],
    ["shell", 1],
    [task.name, 1],
  ]) {
    const agent = await (await rig.agent(name)).prompted(count);
    expect(agent.wholePrompts).toEqual(Array(count).fill(expect.stringMatching(FROM_LEAD)));
    for (const { params } of agent.received.filter(({ method }) => method === "session/prompt"))
      expect(params.prompt.filter(({ text }) => text.startsWith("/"))).toEqual([]);
  }
  await rig.prompt("started", WORDS);
  expect((await rig.agent("started")).wholePrompts.at(-1)).toBe(WORDS);
});

test("a transcript that is handed over says who wrote what, and includes no file", async () => {
  const rig = await startRig();
  rig.onPuppet = (puppet) => Object.assign(puppet, { capabilities: {} });
  const worker = await rig.child(await rig.start("lead"), "worker", { prompt: WORDS });
  await rig.inState("worker", "idle");
  await worker.exit();
  await rig.rowWhen("worker", ({ live }) => !live);
  await rig.prompt("worker", "Go on.");
  expect((await rig.agent("worker")).wholePrompts[0]).toContain("From session lead: /logout \\@secret");
});
