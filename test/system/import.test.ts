/** Finding a harness's earlier conversations, and taking each once. */
import { expect, test } from "vitest";
import { puppetHarness, startRig } from "../support/rig.js";

async function listing(pageAt, config = {}) {
  const rig = await startRig(config);
  rig.onPuppet = (puppet) => {
    puppet.capabilities = { loadSession: true, sessionCapabilities: { list: {} } };
    puppet.handlers["session/list"] = ({ cursor = "0", cwd }) => pageAt(Number(cursor), cwd);
  };
  return rig;
}

test("a conversation is found behind many empty pages", async () => {
  const rig = await listing((page, cwd) =>
    page < 300 ? { sessions: [], nextCursor: `${page + 1}` } : { sessions: [{ sessionId: "old-one", cwd }] },
  );
  expect((await rig.cli(["import", "-m", "claude"])).stdout).toContain("old-one");
});

test("a list that goes round in a circle is reported", async () => {
  const rig = await listing(() => ({ sessions: [], nextCursor: "1" }));
  expect((await rig.cli(["import", "-m", "claude"])).stderr).toContain("does not end");
});

test("a conversation that OpenCode does not list is taken by its whole id", async () => {
  const rig = await listing(
    (_page, cwd) => ({ sessions: Array.from({ length: 100 }, (_, index) => ({ sessionId: `new-${index}`, cwd })) }),
    { harnesses: { opencode: puppetHarness("opencode", "acpmux-ask,build") } },
  );
  const imported = await rig.cli(["import", "-m", "opencode", "-n", "back", "old-one"]);
  expect(imported.stderr).toContain("newest 100");
  expect(await rig.row("back")).toMatchObject({ nativeSessionId: "old-one" });
});

test("of several imports of one conversation at once, one succeeds", async () => {
  const rig = await startRig();
  const once = () => rig.person.call("_acpmux/import", { harness: "claude", cwd: rig.project, nativeId: "one" });
  const outcomes = await Promise.allSettled([once(), once(), once()]);
  expect(outcomes.map((each) => (each.status === "rejected" ? each.reason.reason : "imported"))).toEqual([
    "imported",
    "name.taken",
    "name.taken",
  ]);
});
