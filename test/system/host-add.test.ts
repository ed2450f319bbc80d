import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { machine, passphraseOf, programFor } from "../support/fleet.js";
import { startRig } from "../support/rig.js";
import { Sshd } from "../support/sshd.js";
import { inTerminal } from "./support/terminal.js";

async function twoMachines(makeHost = machine) {
  const gpu = await makeHost("gpu");
  const sshd = await new Sshd().start();
  const here = await machine("here");
  const add = ({ target = "box", program = programFor(gpu), theirs = passphraseOf("gpu"), ...options } = {}) =>
    here.cli(["host", "add", "gpu", target, "--ssh-config", sshd.config, "--program", program, "--passphrase-stdin"], {
      input: `${passphraseOf("here")}\n${theirs}\n`,
      ...options,
    });
  return { gpu, sshd, here, add };
}

test("pairing needs the person on both ends, and passes over a login banner", async () => {
  const { gpu, sshd, here, add } = await twoMachines();
  const asLocal = await here.cli(["host", "add", "gpu", "box", "--ssh-config", sshd.config]);
  expect([asLocal.code, asLocal.stderr, sshd.logins]).toEqual([1, expect.stringContaining("needs the person"), 0]);
  expect((await add({ theirs: "a wrong guess" })).stderr).toContain("On gpu: Wrong passphrase");
  const banner = `printf 'Welcome!\\n{"jsonrpc":"2.0","id":1,"result":{}}\\nno newline'`;
  expect(await add({ program: programFor(gpu, banner) })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("gpu is linked"),
  });
  expect((await gpu.cli(["device", "ls"])).stdout).toMatch(/host +guarded/);
  expect((await add()).stderr).toContain("already called");

  const set = (value, theirs) =>
    here.cli(["host", "set", "gpu", "--full-access", value, "--passphrase-stdin"], {
      input: `${passphraseOf("here")}\n${theirs}`,
    });
  expect((await set("on", "a wrong guess")).code).toBe(1);
  expect((await set("on", passphraseOf("gpu"))).code).toBe(0);
  expect((await gpu.cli(["device", "ls"])).stdout).toMatch(/host +Full access/);
  expect((await set("off", "")).code).toBe(0);
  expect((await here.cli(["host", "ls"])).stdout).toContain("guarded");
});

test("each way in which a link cannot be made has its own message", async () => {
  const { gpu, sshd, here, add } = await twoMachines(() => startRig());
  const problem = async (options) => (await add(options)).stderr;
  expect(await problem()).toContain("On gpu: No passphrase is set");
  expect(await problem({ target: "-oProxyCommand=touch x" })).toContain("for an option");
  expect(await problem({ env: { PATH: here.folder("empty") } })).toContain("ssh cannot be run");
  expect(await problem({ program: "acpmux-not-here" })).toMatch(/shell cannot run acpmux-not-here.*--program/);
  expect(await problem({ program: programFor(gpu, "echo 'acpmux-link 9.9.9'; exit") })).toContain("runs acpmux 9.9.9");
  expect(await problem({ program: programFor(gpu, "set -- no-such-command") })).toContain("of another version");
  writeFileSync(join(sshd.folder, "user_key.pub"), "");
  expect(await problem()).toContain("refused the login");
  writeFileSync(sshd.knownHosts, "");
  expect(await problem()).toMatch(/host key is not known. Run `ssh -F \S+ box` once/);
  sshd.cut();
  expect(await problem()).toContain("ssh cannot reach box");
  expect((await here.person.call("_acpmux/host/list", {})).hosts).toEqual([]);
});

test("on a terminal, `host add` asks for each passphrase, and `attach` decides a host's prompt", async () => {
  const { gpu, sshd, here } = await twoMachines();
  await gpu.person.call("_acpmux/trust/add", { folder: here.project });
  const type = (terminal, text) => terminal.press(text, "Enter");
  const script = `"$0" "$1" host add gpu box --ssh-config "$2" --program "$3" && echo hold | "$0" "$1" dispatch - --host gpu -n job && "$0" "$1" attach gpu/job`;
  const terminal = inTerminal(here, [], {}, [
    "sh",
    "-c",
    script,
    process.execPath,
    here.bin,
    sshd.config,
    programFor(gpu),
  ]);
  await terminal.shows(/acpmux passphrase/);
  type(terminal, passphraseOf("here"));
  await terminal.shows(/passphrase of gpu/);
  type(terminal, passphraseOf("gpu"));
  await terminal.shows(/> hold/);
  const agent = await gpu.agent("job");
  const decided = agent.command("make");
  await terminal.shows(/Allow it\?/);
  type(terminal, "y");
  await expect.poll(() => terminal.screen().split("Allow it?")[1]).toMatch(/acpmux passphrase/);
  type(terminal, passphraseOf("here"));
  expect(await decided).toBe("yes");
  await terminal.shows(/Allowed by host/);
});
