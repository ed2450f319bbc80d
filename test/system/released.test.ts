import { expect, test } from "vitest";
import { RELEASES, releasedBin } from "../released/build.mjs";
import { BIN, reasonOf } from "../support/daemon.js";
import { fleetOn, passphraseOf, programFor } from "../support/fleet.js";

test.each(RELEASES)("a host that %s paired stays linked, whichever end is upgraded first", async (version) => {
  const { here, hosts, sshd, dispatch } = await fleetOn(releasedBin(version), ["gpu"]);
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

test.each(RELEASES)("this version drives a host that still runs %s", async (version) => {
  const { here, dispatch } = await fleetOn(releasedBin(version), ["gpu"]);
  await here.upgrade();
  await here.local.call("_acpmux/person/unlock", { passphrase: passphraseOf("here") });
  const unknownLimits = version === "0.1.0" ? [{ sandbox: true }, { budget: { usd: 5 } }] : [];
  for (const limit of unknownLimits) expect(await reasonOf(dispatch(limit))).toBe("daemon.unsupported");
  await dispatch({ name: "job", brief: "first" });
  expect((await here.cli(["send", "gpu/job", "new to old"])).stdout).toBe("echo: new to old\n");
  if (version === "0.2.0") expect((await here.cli(["digest"])).stdout).toMatch(/gpu\/job +finished.*echo: new to old/s);
});
