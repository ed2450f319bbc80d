import { expect, test } from "vitest";
import { poolAtStart } from "../../src/authority/pool.js";
import { parseConfig } from "../../src/config/config-schema.js";
import { canRunSessions } from "../../src/hub/team/runner-survey.js";

const RUNNERS = [
  { name: "farm", isContainer: false },
  { name: "box", isContainer: true },
  { name: "crate", isContainer: true },
];
const MAC = { noSandboxHere: "It needs Linux." };
const lead = (on?, isSandboxed = true) => ({ name: "lead", isSandboxed, on });
const poolOf = ({ meter = "auto", ...start }) =>
  poolAtStart({ bounds: [], runners: RUNNERS, workplace: "clone", write: [], ...start }, { "sessions.meter": meter });

test.each([
  [{}, undefined],
  [{ named: ["local"], workplace: "folder", write: ["/cache"], meter: "off" }, undefined],
  [{ named: ["box", "local", "farm", "box"] }, ["box", "local", "farm"]],
  [{ bounds: [lead(["farm", "box"])] }, ["farm", "box"]],
  [{ bounds: [lead(["farm", "box", "local"])], named: ["box", "farm"] }, ["box", "farm"]],
  [{ bounds: [lead(["farm", "local"])], named: ["local"] }, undefined],
  [{ bounds: [lead(["farm", "box"]), lead(["box", "crate"])] }, ["box"]],
  [{ bounds: [lead(["farm", "box"])], workplace: lead(["farm", "box"]) }, ["farm", "box"]],
  [MAC, ["box"]],
  [{ ...MAC, named: ["local", "farm"] }, ["farm"]],
  [{ ...MAC, bounds: [lead(undefined, false)] }, ["box"]],
  [{ ...MAC, bounds: [lead(["box"]), lead(undefined, false)] }, ["box"]],
])("%j gets the pool %j", (start, pool) => {
  expect(poolOf(start)).toEqual(pool);
});

test.each([
  [{ named: ["fram"] }, 'Did you mean "farm"?'],
  [{ named: ["farm"], bounds: [lead()] }, "runs only on local"],
  [{ named: ["farm"], bounds: [lead(undefined, false)] }, "runs only on local"],
  [{ named: ["local"], bounds: [lead(["farm"])] }, "runs only on farm"],
  [{ bounds: [lead(["farm"]), lead(["box"])] }, "runs only on box"],
  [{ named: ["farm"], workplace: "folder" }, "works in a clone"],
  [{ named: ["box"], bounds: [lead(["farm", "box"])], workplace: lead(["farm", "box"]) }, "shares lead's checkout"],
  [{ named: ["local"], bounds: [lead(["farm", "local"])], workplace: lead(["farm", "local"]) }, "shares lead's"],
  [{ named: ["local", "farm"], write: ["/cache"] }, "cannot write /cache"],
  [{ named: ["farm"], meter: "off" }, "sessions.meter is off"],
  [{ ...MAC, named: ["farm"], runners: RUNNERS.slice(0, 1) }, "Containerfile"],
  [{ ...MAC, named: ["local"] }, "It needs Linux."],
  [{ ...MAC, bounds: [lead()] }, "It needs Linux."],
  [{ ...MAC, workplace: "folder" }, "works in a clone"],
])("%j is refused: %s", (start, why) => {
  expect(() => poolOf(start)).toThrow(why);
});

test.each([
  [{ local: { ssh: "a" } }, "stands for this machine"],
  [{ "a,b": { ssh: "a" } }, "a runner's name is"],
  [{ a: { ssh: "a", harnesses: { codx: { argv: ["x"] } } } }, 'Did you mean "codex"?'],
])("the runners %j are refused: %s", (runners, why) => {
  expect(() => parseConfig(JSON.stringify({ runners }), "config.json")).toThrow(why);
});

test("a runner needs a job, Node, git, confinement and one harness, but not git-lfs", () => {
  const all = ["job", "node", "git", "git-lfs", "confinement", "harness a", "harness b"];
  const without = (...lacking) =>
    canRunSessions(all.map((what) => ({ what, ok: !lacking.includes(what), detail: "" })));
  expect(all.filter((what) => !without(what))).toEqual(["job", "node", "git", "confinement"]);
  expect([without("harness a", "harness b"), canRunSessions([])]).toEqual([false, false]);
});
