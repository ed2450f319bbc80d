/** The sandbox's rules and its refusals, none of which need bubblewrap. The system suite runs the sandbox itself. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isGranted, mayAskFor, mayResolveTo } from "../../src/authority/network.js";
import { readEndpoint } from "../../src/protocol/hosts-and-ports.js";
import { innerEnvironment, stack } from "../../src/sandbox/plan.js";
import { startRig } from "../support/rig.js";

test.each([
  ["missing", undefined, /not installed.*apt install bubblewrap|needs Linux/],
  [
    "forbidden",
    "echo 'bwrap: No permissions to create new namespace' >&2; exit 1",
    /No permissions to create new namespace|needs Linux/,
  ],
  [
    "a stand-in that confines nothing",
    'while [ "$1" != -- ]; do shift; done; shift; exec "$@"',
    /without confining it|needs Linux/,
  ],
])("with bubblewrap %s, a start is refused, nothing runs, and doctor has the fix", async (_how, script, message) => {
  const rig = await startRig();
  if (script) writeFileSync(join(rig.folder("tools"), "bwrap"), `#!/bin/sh\n${script}`, { mode: 0o755 });
  const env = { PATH: rig.folder("tools") };
  const { error } = JSON.parse((await rig.cli(["run", "--sandbox", "--json", "hello"], { env })).stderr);
  expect(error).toMatchObject({ reason: "sandbox.unavailable", message: expect.stringMatching(message) });
  await rig.set("sessions.sandbox", "always");
  expect((await rig.cli(["run", "hello"], { env })).stderr).toMatch(message);
  expect([rig.puppets, await rig.names()]).toEqual([[], []]);
  expect((await rig.cli(["doctor"], { env })).stdout).toMatch(message);
});

test.each([
  ...["127.0.0.1", "127.8.9.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1"],
  ...["::1", "::", "fe80::1", "fd00::1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"],
])("a granted name may not resolve to %s", (address) => {
  expect(mayResolveTo(address, 443, ["registry.example"])).toBe(false);
});

test("a private address that was granted itself, or a public one, is fine", () => {
  expect([443, 22].map((port) => mayResolveTo("10.1.2.3", port, ["10.1.2.3:443"]))).toEqual([true, false]);
  expect(mayResolveTo("93.184.216.34", 443, [])).toBe(true);
  expect(["169.254.1.1", "10.0.0.1", "example.com"].map(mayAskFor)).toEqual([false, true, true]);
});

test("a grant covers one host however it is spelt, and no look-alike", () => {
  const covered = (written) => isGranted(readEndpoint(written), ["example.com", "*.cdn.example:443", "127.0.0.1:5432"]);
  expect(
    ["EXAMPLE.com.:80", "a.b.cdn.example:443", "localhost:5432", "0x7f.1:5432"].filter((each) => !covered(each)),
  ).toEqual([]);
  expect(
    ["badexample.com:80", "a.example.com:80", "xcdn.example:443", "a.cdn.example:80", "127.0.0.1:22"].filter(covered),
  ).toEqual([]);
});

test("a home stays hidden inside a folder that is readable, but for what is named in it", () => {
  const layers = { "/opt/home/harnesses/x": "read", "/opt/tools": "read", "/opt/home": "hidden", "/opt": "read" };
  expect(stack(Object.entries(layers).map(([at, access]) => ({ at, access }))).map(({ at }) => at)).toEqual([
    "/opt",
    "/opt/home",
    "/opt/home/harnesses/x",
  ]);
});

test("only listed variables go in", () => {
  const outer = {
    PATH: "/bin",
    LC_ALL: "C",
    HOME: "/home/me",
    AWS_SECRET: "x",
    SSH_AUTH_SOCK: "/s",
    CODEX_KEY: "k",
    CODEX_HOME: "/home/me/c",
  };
  expect(innerEnvironment(outer, ["CODEX_*"], "/own")).toEqual({
    PATH: "/bin",
    LC_ALL: "C",
    CODEX_KEY: "k",
    HOME: "/own",
  });
});
