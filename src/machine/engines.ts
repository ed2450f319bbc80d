/** The commands by which ssh, a container engine or a scheduler starts a job. */

import type { Runner } from "../config/runners.js";
import type { Layer } from "../sandbox/plan.js";
import { isListed } from "../system/environment.js";
import { shellQuote } from "../system/programs.js";

export type Container = Runner & { kind: "image" };

/** A client gets only what says where its engine is and who calls, because `srun` hands all its variables to the job. */
const CLIENT_VARIABLES = [
  ...["PATH", "HOME", "USER", "LOGNAME", "LANG", "SSH_AUTH_SOCK", "KRB5CCNAME", "DBUS_SESSION_BUS_ADDRESS"],
  ...["XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "SLURM_*", "SRUN_*", "KUBECONFIG", "AWS_PROFILE"],
  ...["DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY", "CONTAINER*"],
];
/** Without the last two, two bytes of the line would detach the client, and all of it would be logged to disk. */
const CLOSED_CONTAINER = [
  ...["run", "--rm", "-i", "--network=none", "--cap-drop=ALL", "--security-opt=no-new-privileges"],
  ...["--detach-keys=", "--log-driver=none"],
];

export function clientEnvironment(runner: Runner, env: Record<string, string>): Record<string, string> {
  const wanted = runner.kind === "image" ? [...CLIENT_VARIABLES, "TMPDIR"] : CLIENT_VARIABLES;
  return Object.fromEntries(Object.entries(env).filter(([name]) => isListed(name, wanted)));
}

/** `name` is valid for a pod. `words` start acpmux's program. */
export function jobCommand(runner: Runner, name: string, words: string[]): string[] {
  const named = (list: string[]) => list.map((word) => word.replaceAll("{name}", name));
  const args = named(runner.args);
  switch (runner.kind) {
    case "ssh":
      return ["ssh", "-T", "-a", "-x", "-o", "BatchMode=yes", ...args, runner.ssh, words.map(shellQuote).join(" ")];
    case "image":
      // Only root may make the folders that have the paths of the daemon's machine.
      return [runner.engine, ...CLOSED_CONTAINER, "--user", "0", "--name", name, ...args, runner.image, ...words];
    case "command":
      return [...named(runner.command), ...args, ...words];
  }
}

/** For git in a sandbox's clone, on a machine that has no bubblewrap. The container sees those folders and no others. */
export function containerCommand(
  runner: Container,
  layers: Layer[],
  variables: Record<string, string>,
  argv: string[],
) {
  const mounts = layers.flatMap(({ at, access }) =>
    access === "hidden" ? [] : ["-v", `${at}:${at}${access === "read" ? ":ro" : ""}`],
  );
  // In rootless Podman the container's root is the person. Docker's would leave files that the person cannot delete.
  const user = runner.engine.includes("docker") ? `${process.getuid?.()}:${process.getgid?.()}` : "0";
  const assignments = Object.entries({ HOME: "/tmp", ...variables }).flatMap((pair) => ["-e", pair.join("=")]);
  const args = runner.args.filter((arg) => !arg.includes("{name}"));
  return [
    runner.engine,
    ...CLOSED_CONTAINER,
    "--user",
    user,
    ...mounts,
    ...assignments,
    ...args,
    runner.image,
    ...argv,
  ];
}
