import { expect, test } from "vitest";
import { hearNotices } from "../support/notices.js";
import { startRig } from "../support/rig.js";

async function rigWithNotices() {
  const rig = await startRig();
  return { rig, next: hearNotices(rig) };
}

test("what needs the person is passed in the environment, as text", async () => {
  const { rig, next } = await rigWithNotices();
  const free = await rig.start("free", { policy: "approve-all" });
  await free.command("allowed by the policy");
  (await rig.start("api")).command("echo $(id) `id`\0; x");
  expect(await next()).toEqual({ event: "permission", session: "api", text: "echo $(id) `id` ; x" });
});

test("a turn's end is told only if nobody follows it and no parent does", async () => {
  const { rig, next } = await rigWithNotices();
  await rig.cli(["run", "-n", "attended", "hello"]);
  const lead = await (await rig.start("lead", { prompt: "hold" })).prompted();
  await rig.child(lead, "worker", { prompt: "hello" });
  await rig.inState("worker", "idle");
  lead.say("all done");
  lead.endTurn();
  expect(await next()).toEqual({ event: "finished", session: "lead", text: "all done" });
  await (await (await rig.start("doomed", { prompt: "hold" })).prompted()).exit();
  expect(await next()).toMatchObject({ event: "failed", session: "doomed" });
});
