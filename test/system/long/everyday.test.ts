import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { BIN, TestDaemon } from "../../support/daemon.js";
import { puppetHarness, startRig } from "../../support/rig.js";

test("a prompt comes from stdin or a file, however it was saved, with images attached", async () => {
  const rig = await startRig();
  const agent = await rig.start("api");
  writeFileSync(join(rig.project, "brief.md"), "\ufeffone\r\ntwo\r\n");
  writeFileSync(join(rig.project, "shot.PNG"), "png");
  expect((await rig.cli(["send", "api"], { input: "piped" })).stdout).toBe("echo: piped\n");
  await rig.cli(["send", "api", "-f", "brief.md", "-i", "shot.PNG", "Read:"]);
  expect(agent.received.at(-1).params.prompt).toEqual([
    { type: "text", text: "Read:\n\none\ntwo" },
    { type: "image", mimeType: "image/png", data: btoa("png") },
  ]);
  writeFileSync(join(rig.project, "wide.md"), Buffer.from("\ufeffone", "utf16le"));
  expect(await rig.cli(["send", "api", "-f", "wide.md"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("not UTF-8"),
  });
});

test("a session is renamed, forked, exported whole, and removed", async () => {
  const rig = await startRig();
  await rig.start("first");
  for (let turn = 0; turn < 300; turn++) await rig.prompt("first", `step ${turn}`);
  await rig.cli(["session", "rename", "first", "api"]);
  const markdown = (await rig.cli(["session", "export", "api"])).stdout;
  expect(markdown).toMatch(
    /^# api\n[\s\S]*\n## From the person, .*\n\n> step 0\n\necho: step 0\n[\s\S]*echo: step 299\n$/,
  );
  const lines = (await rig.cli(["session", "export", "api", "--format", "jsonl"])).stdout.trim().split("\n");
  expect(lines.map((line) => JSON.parse(line))).toEqual(await rig.events("api"));
  expect((await rig.cli(["session", "fork", "api", "-n", "copy", "go on"])).stdout).toBe("echo: go on\n");
  await rig.cli(["session", "rm", "api"]);
  expect((await rig.cli(["session", "export", "copy"])).stdout).toMatch(/step 299[\s\S]*go on/);
  expect((await rig.cli([])).stdout).toMatch(/^NAME.*\ncopy +idle[^\n]*\n$/);
});

test("no escape sequence of an agent's reaches the terminal", async () => {
  const rig = await startRig();
  const agent = await (await rig.start("api", { prompt: "hold" })).prompted();
  const hostile = "a \x1b]52;c;aGk=\x07\x1b[2J\x9b31m\r b";
  agent.say(hostile);
  agent.command(hostile);
  agent.question({ text: hostile, options: [hostile] });
  await agent.sync();
  for (const command of [
    "last api",
    "pending",
    "search b",
    "session tail api",
    "session export api",
    "pending --json",
  ]) {
    const { stdout } = await rig.cli(command.split(" "));
    expect(stdout, command).toContain(" b");
    expect(stdout, command).not.toMatch(/(?!\n)\p{Cc}/u);
  }
});

test("a reader that closes the pipe gets no error", async () => {
  const rig = await startRig();
  await rig.start("api");
  await rig.prompt("api", "long\n".repeat(200_000));
  const child = rig.spawn(["session", "export", "api"]);
  await once(child.stdout, "data");
  child.stdout.destroy();
  expect(await Promise.all([text(child.stderr), once(child, "exit")])).toEqual(["", [0, null]]);
});

test("every command's help has an example, and a typo gets a suggestion", async () => {
  const daemon = new TestDaemon();
  const check = async (path) => {
    const { stdout } = await daemon.cli([...path, "--help"]);
    expect(stdout, path.join(" ")).toMatch(/\nExamples?:\n .*acpmux/);
    const listed = /\n(?:Commands|Work):\n[\s\S]*\nExample/.exec(stdout)?.[0] ?? "";
    for (const [, name] of listed.matchAll(/^ {2}([a-z]+)/gm)) if (name !== "help") await check([...path, name]);
  };
  await check([]);
  expect(await daemon.cli(["session", "renam"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Did you mean rename?"),
  });
});

test("bash completes commands, options, choices and session names", async () => {
  const rig = await startRig();
  await rig.start("api");
  const complete = (...words) => {
    const script = `acpmux() { node ${BIN} "$@"; }; eval "$(acpmux completion bash)"; COMP_WORDS=(acpmux "$@"); COMP_CWORD=$#; _acpmux; echo "\${COMPREPLY[*]}"`;
    return execFileSync("bash", ["-c", script, "bash", ...words], { env: rig.env, encoding: "utf8" }).trim();
  };
  expect([
    complete("se"),
    complete("session", "stop", ""),
    complete("run", "--pol"),
    complete("run", "--policy", "d"),
  ]).toEqual(["send search session settings", "api", "--policy", "deny-all"]);
});

test("doctor starts each harness, names each fix, and leaves no session", async () => {
  const broken = { argv: [process.execPath, "-e", "console.error('Error: no such flag'); process.exit(3)"] };
  const rig = await startRig({ harnesses: { broken, locked: puppetHarness("locked", "") } });
  rig.onPuppet = (puppet) => {
    if (!puppet.env.PUPPET_MODES)
      puppet.handlers["session/new"] = () => Promise.reject({ code: -32000, message: "Sign in" });
  };
  const { code, stdout } = await rig.cli(["doctor", "--json"]);
  const checks = Object.fromEntries(JSON.parse(stdout).checks.map((finding) => [finding.check, finding]));
  expect(code).toBe(1);
  expect(checks).toMatchObject({
    ...Object.fromEntries(
      ["node", "home", "socket", "daemon", "person", "claude"].map((name) => [name, { status: "ok" }]),
    ),
    acme: { status: "warning", fix: expect.stringMatching(/families.acme.modes.*: odd\./) },
    broken: { status: "problem", fix: expect.stringContaining("no such flag") },
    locked: { status: "problem", detail: "not signed in" },
    codex: { status: "note", fix: expect.stringContaining("harness install codex") },
  });
  expect(await rig.names()).toEqual([]);
});

test("doctor explains a daemon that cannot start", async () => {
  const daemon = new TestDaemon();
  daemon.configure({ defaultHarnes: "x" });
  expect(await daemon.cli(["doctor"])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/✗ daemon[\s\S]*Did you mean "defaultHarness"/),
  });
});
