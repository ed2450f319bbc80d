import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { installAcpx, newerNode } from "../../scripts/acpx.mjs";
import { BIN } from "../support/daemon.js";
import { startRig } from "../support/rig.js";

test("the real acpx drives a turn with a permission through `acpmux acp`", async () => {
  const acpx = installAcpx();
  const rig = await startRig();
  rig.onPuppet = (agent) => {
    agent.handlers["session/prompt"] = async () => {
      agent.say(`The answer was ${await agent.command("make")}.`);
      return { stopReason: "end_turn" };
    };
  };
  const args = [
    acpx,
    "--agent",
    `${process.execPath} ${BIN} acp`,
    "--approve-all",
    "--format",
    "quiet",
    "exec",
    "Build it.",
  ];
  const { stdout } = await promisify(execFile)(newerNode(), args, { cwd: rig.project, env: rig.env });
  expect(stdout.trim()).toBe("The answer was yes.");
  const [name] = await rig.names();
  expect(await rig.events(name, "permission_decision")).toMatchObject([{ outcome: "allowed", by: "opener" }]);
});
