import fc from "fast-check";
import { expect, test } from "vitest";
import { startRig } from "../support/rig.js";

const search = async (client, query, more = {}) => (await client.call("_acpmux/search", { query, ...more })).hits;

test("a phrase that was streamed in pieces is found, while it streams and after a restart", async () => {
  const rig = await startRig();
  const agent = await (await rig.start("api", { prompt: "hold the line" })).prompted();
  for (const piece of ["The conn", "ection was ref", "used by Zürich", " 数据库连接失败"]) {
    agent.say(piece);
    await agent.sync();
    await search(rig.local, "anything");
  }
  const whole = [{ name: "api", snippet: "The connection was refused by Zürich 数据库连接失败" }];
  for (const query of ["connection was refused", "REFUSED connection", "zurich", "连接"]) {
    expect(await search(rig.local, query), query).toMatchObject(whole);
  }
  expect(await search(rig.local, "nection")).toEqual([]);
  await rig.kill();
  await rig.launch();
  expect((await rig.cli(["search", "was", "refused"])).stdout).toMatch(/api +The connection was refused/);
  expect(await search(rig.local, "hold the line")).toHaveLength(1);
});

test("the exact phrase comes first, one session can be named, and a removed one is forgotten", async () => {
  const rig = await startRig();
  for (const [name, prompt] of [
    ["exact", "hold red fish"],
    ["loose", "hold fish that are red"],
  ]) {
    await (await rig.start(name, { prompt })).prompted();
  }
  const names = async (more?) => (await search(rig.local, "red fish", more)).map(({ name }) => name);
  expect([await names(), await names({ sessionId: "loose" }), await names({ limit: 1 })]).toEqual([
    ["exact", "loose"],
    ["loose"],
    ["exact"],
  ]);
  await rig.local.call("_acpmux/remove", { sessionId: "loose" });
  await rig.kill();
  await rig.launch();
  await (await rig.start("next", { prompt: "hold a fresh start" })).prompted();
  expect([await names(), (await search(rig.local, "fresh")).length]).toEqual([["exact"], 1]);
});

test("any text is a query", async () => {
  const rig = await startRig();
  await rig.start("api");
  await rig.prompt("api", 'run rm -rf "a b" AND foo(bar):*');
  for (const query of ["-rf", '"a b', "AND", "foo(bar):*", "rm & foo"])
    expect(await search(rig.local, query), query).not.toEqual([]);
  expect((await rig.cli(["search", "-rf"])).stdout).toContain("rm -rf");
  const syntax = fc
    .array(fc.constantFrom('"', "*", "(", ")", " ", "NOT", "NEAR", "^", ":", "\0", "\ud800", "'", "x"))
    .map((parts) => parts.join(""));
  for (const query of fc.sample(fc.oneof(syntax, fc.string({ unit: "binary" })), { seed: 1, numRuns: 300 })) {
    expect(await search(rig.local, query)).toBeInstanceOf(Array);
  }
});

test("an agent neither reads a secret in a hit nor confirms one by searching for it", async () => {
  const rig = await startRig();
  const reader = rig.as(await rig.start("reader"));
  const secret = `ghp_${"a1B2".repeat(9)}`;
  await (await rig.start("api", { prompt: `hold the deploy key ${secret}` })).prompted();
  expect(await search(reader, "deploy key")).toMatchObject([{ snippet: "hold the deploy key [secret]" }]);
  expect([(await search(reader, secret)).length, (await search(rig.local, secret)).length]).toEqual([0, 1]);
});
