import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { shellQuote } from "../../src/system/programs.js";
import { BIN } from "./daemon.js";
import { Rig } from "./rig.js";
import { Sshd } from "./sshd.js";

export const passphraseOf = (name) => `the passphrase of ${name}`;

/** A script that runs acpmux in that rig's home, after `first`. */
export function programFor(rig: Rig, first = "") {
  const variables = Object.entries(rig.env).map(([name, value]) => shellQuote(`${name}=${value}`));
  const path = join(rig.root, "acpmux");
  writeFileSync(path, `#!/bin/sh\n${first}\nexec env -i ${variables.join(" ")} ${process.execPath} ${rig.bin} "$@"\n`, {
    mode: 0o755,
  });
  return path;
}

export async function machine(name, bin = BIN) {
  const rig = new Rig();
  rig.bin = bin;
  await rig.launch();
  await rig.person.call("_acpmux/person/setup", { passphrase: passphraseOf(name) });
  return rig;
}

/** The daemon `here`, linked through one sshd to a daemon for each name. All of them trust `here`'s project. */
export function fleet(...names) {
  return fleetOn(BIN, names);
}

export async function fleetOn(bin, names) {
  const hosts = await Promise.all(names.map((name) => machine(name, bin)));
  // Made last and so closed first, or its links would start the hosts' daemons again.
  const sshd = await new Sshd().start();
  const here = await machine("here", bin);
  for (const [index, name] of names.entries()) {
    await hosts[index].person.call("_acpmux/trust/add", { folder: here.project });
    const route = { target: "box", sshConfig: sshd.config, program: programFor(hosts[index]) };
    await here.person.call("_acpmux/host/add", { name, ...route, passphrase: passphraseOf(name) });
  }
  const dispatch = (fields, client = here.person) =>
    client.call("_acpmux/dispatch", { brief: "hold", cwd: here.project, host: names[0], ...fields });
  const giveFullAccess = (name) =>
    here.person.call("_acpmux/host/set", { name, fullAccess: true, passphrase: passphraseOf(name) });
  return { here, hosts, sshd, dispatch, giveFullAccess };
}

export function hostState(rig: Rig, holds) {
  return rig.when(({ hostProblems }) => hostProblems && holds(hostProblems.join(" ")));
}
