import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { TestDaemon } from "../support/daemon.js";
import { startRig } from "../support/rig.js";

const harnessNames = async (daemon) =>
  JSON.parse((await daemon.cli(["harness", "ls", "--json"])).stdout).harnesses.map(({ name }) => name);

test("config.json loads with a BOM, CRLF, comments and trailing commas", async () => {
  const daemon = new TestDaemon();
  daemon.configure('\ufeff// mine\r\n{\r\n  "harnesses": { /* one */ "é": { "argv": ["a",], }, },\r\n}\r\n');
  expect(await harnessNames(daemon)).toContain("é");
});

test.each([
  ['{"permisionPolicy": "ask"}', 'Did you mean "permissionPolicy"?'],
  ['{"harnesses": {"a": {"args": ["a"]}}}', 'harnesses.a: unknown key "args". Did you mean "argv"?'],
  ['{"harnesses": {"a": {"argv": "a --acp"}}}', "expected a list"],
  ['{"defaultHarness": "Claude "}', 'defaultHarness: there is no harness called "Claude ". Did you mean "claude"?'],
  ['{"defaults": {"Codex": {"policy": "deny-all"}}}', 'Did you mean "codex"?'],
  ['{"presets": {"review": {"harness": "mine"}}}', "presets.review.harness: there is no harness"],
  ['{\n"defaultHarness": “a”\n}', "line 2"],
  [Buffer.from("\ufeff{}", "utf16le"), "UTF-8"],
  [`{${" ".repeat(2_000_000)}}`, "larger than 1 MiB"],
  ["[".repeat(100_000), "nests"],
])("broken config %# is refused by its cause", async (content, cause) => {
  const daemon = new TestDaemon();
  daemon.configure({});
  writeFileSync(join(daemon.home, "config.json"), content);
  expect(await daemon.cli(["ls"])).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
});

test("an edit applies without a restart, and a broken one keeps the last good one, over a restart too", async () => {
  const rig = await startRig();
  const agent = await rig.start("a");
  rig.reconfigure({ permissionPolicy: "approve-all" });
  expect(await agent.command("make")).toBe("yes");
  rig.configure('{"permissionPolicy": ');
  expect(await agent.command("make")).toBe("yes");
  const warned = { code: 0, stdout: "echo: hi\n", stderr: expect.stringContaining("last good configuration") };
  expect(await rig.cli(["run", "hi"])).toMatchObject(warned);
  await rig.kill();
  await rig.launch();
  expect(await rig.cli(["run", "hi"])).toMatchObject(warned);
});

test("an edit that an agent's request is the first to see decides the prompts that already wait", async () => {
  const rig = await startRig();
  const [waiting, next] = [await rig.start("waiting"), await rig.start("next")];
  const answer = waiting.command("make");
  await rig.promptOf("waiting");
  rig.reconfigure({ permissionPolicy: "approve-all" });
  expect([await next.command("make"), await answer]).toEqual(["yes", "yes"]);
});
