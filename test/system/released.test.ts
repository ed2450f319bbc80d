import { expect, test } from "vitest";
import { RELEASED_BIN } from "../released/build.mjs";
import { BIN, reasonOf } from "../support/daemon.js";
import { fleetOn, passphraseOf, programFor } from "../support/fleet.js";

test("a host that the release paired stays linked, whichever end is upgraded first", async () => {
  const { here, hosts, sshd, dispatch } = await fleetOn(RELEASED_BIN, ["gpu"]);
  const [gpu] = hosts;
  const restart = async (rig, bin) => {
    sshd.cut();
    await rig.kill("SIGTERM");
    rig.bin = bin;
    programFor(rig);
    await rig.launch();
    sshd.mend();
    await here.local.call("_acpmux/person/unlock", { passphrase: passphraseOf("here") });
  };
  await dispatch({ name: "job", brief: "first" });
  await restart(gpu, BIN);
  expect(await here.cli(["send", "gpu/job", "old to new"])).toMatchObject({ stdout: "echo: old to new\n" });
  await restart(here, BIN);
  expect((await here.cli(["send", "gpu/job", "new to new"])).stdout).toBe("echo: new to new\n");
});

test("this version drives a host that still runs the release", async () => {
  const { here, dispatch } = await fleetOn(RELEASED_BIN, ["gpu"]);
  await here.kill("SIGTERM");
  here.bin = BIN;
  await here.launch();
  await here.local.call("_acpmux/person/unlock", { passphrase: passphraseOf("here") });
  for (const limit of [{ sandbox: true }, { budget: { usd: 5 } }])
    expect(await reasonOf(dispatch(limit))).toBe("daemon.unsupported");
  await dispatch({ name: "job", brief: "first" });
  expect((await here.cli(["send", "gpu/job", "new to old"])).stdout).toBe("echo: new to old\n");
});
