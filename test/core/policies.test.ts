import { expect, test } from "vitest";
import { ALWAYS, claudeForm, ONCE } from "../support/puppet.js";
import { fateOf, startRig } from "../support/rig.js";

test.each([
  ["deny-all", ["denied", "denied", "denied", "denied", "denied", "denied"]],
  ["ask", ["asks", "asks", "asks", "asks", "asks", "asks"]],
  ["approve-reads", ["allowed", "asks", "asks", "asks", "asks", "asks"]],
  ["approve-edits", ["allowed", "allowed", "asks", "asks", "asks", "asks"]],
  ["approve-all", ["allowed", "allowed", "allowed", "asks", "asks", "asks"]],
])("%s decides a read, an edit, a command, a plan, a question and a form as %j", async (policy, expected) => {
  const rig = await startRig();
  const agent = await rig.start("a", { policy });
  const fates = [];
  for (const ask of [
    () => agent.permission({ kind: "read" }),
    () => agent.edit("notes.md"),
    () => agent.command("make"),
    () => agent.permission({ kind: "switch_mode" }),
    () => agent.question(),
    () => agent.request("elicitation/create", claudeForm()),
  ]) {
    fates.push(await fateOf(rig, agent, ask));
  }
  expect(fates).toEqual(expected);
  const kinds = (await rig.events("a", "permission_request")).map(({ promptKind }) => promptKind);
  expect(kinds).toEqual(["permission", "permission", "permission", "plan", "question", "form"]);
});

test("a policy picks only a one-time option", async () => {
  const rig = await startRig();
  const agent = await rig.start("a", { policy: "approve-all" });
  expect(await agent.command("make", [ALWAYS, ...ONCE])).toBe("yes");
  expect(await fateOf(rig, agent, () => agent.command("make", [ALWAYS, ONCE[1]]))).toBe("asks");
});

test("a request made in full access says which command answers it, and that command does", async () => {
  const rig = await startRig();
  const agent = await rig.start("a", { mode: "bypassPermissions" });
  const reply = agent.command("cd sub && rm f/*");
  const command = /`acpmux (.*)`/.exec((await rig.promptOf("a")).note)[1];
  expect((await rig.cli(command.split(" "), { person: true })).code).toBe(0);
  expect(await reply).toBe("yes");
});

test("a request that the agent withdraws is no longer pending, and one that acpmux does not serve is refused", async () => {
  const rig = await startRig();
  const agent = await rig.start("a");
  const reply = agent.command("make");
  await rig.promptOf("a");
  agent.send({ method: "$/cancel_request", params: { requestId: 1 } });
  expect(await reply).toBe("cancelled");
  expect(await rig.pending()).toEqual([]);
  expect((await agent.request("fs/write_text_file", { path: "x", content: "" })).error.code).toBe(-32601);
});
