import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { VERSION } from "../../../src/protocol/version.js";
import { BIN } from "../../support/daemon.js";
import { Rig } from "../../support/rig.js";
import { toolsOf } from "../../support/tools.js";
import { webClient } from "../../support/web.js";

/** Replaces the rig's copy of acpmux with one of that version, whose chunks all have other names. */
function install(rig, version) {
  const dist = join(rig.folder("app"), "dist");
  rmSync(dist, { recursive: true, force: true });
  cpSync(join(dirname(BIN), "web"), join(dist, "web"), { recursive: true });
  const renamed = (text) => text.replace(/\b(acpmux-[\w-]{8})\.js/g, `$1-${version}.js`);
  for (const name of readdirSync(dirname(BIN)).filter((each) => each.endsWith(".js"))) {
    writeFileSync(
      join(dist, renamed(name)),
      renamed(readFileSync(join(dirname(BIN), name), "utf8")).replaceAll(VERSION, version),
    );
  }
  rig.bin = join(dist, "acpmux.js");
}

test("an upgrade under a running daemon takes no tool from its agents, and the next command replaces it", async () => {
  const rig = new Rig();
  for (const name of ["node_modules", "package.json"])
    symlinkSync(join(dirname(BIN), "..", name), join(rig.folder("app"), name));
  const status = async () => JSON.parse((await rig.cli(["daemon", "status", "--json"])).stdout);
  install(rig, "8.0.0");
  await rig.cli(["new", "-d", "-n", "lead", "hold"]);
  const lead = await (await rig.agent("lead")).prompted();
  install(rig, "9.0.0");

  const { call } = await toolsOf(lead);
  expect(await call("list_sessions")).toEqual({ sessions: [] });
  const old = await status();
  rig.local = rig.person = rig.connect();
  expect([old.version, (await (await webClient(rig, {})).greeting()).actor]).toEqual(["8.0.0", "unpaired"]);

  expect(await rig.cli(["ls"])).toMatchObject({ stdout: expect.stringMatching(/lead +working/), stderr: "" });
  expect(await status()).toMatchObject({ version: "9.0.0", keeperPid: old.keeperPid, agents: 1 });
  expect(await call("list_sessions")).toEqual({ sessions: [] });
});
