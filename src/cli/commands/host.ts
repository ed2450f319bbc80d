import { resolve } from "node:path";
import { hasReason } from "../../protocol/errors.js";
import type { HostRow } from "../../protocol/rows.js";
import { type Cli, examples, type Register } from "../cli.js";
import { usageError } from "../exit.js";
import { out } from "../output.js";
import { fullAccessOption, setFullAccess } from "./device.js";

export const hostCommand: Register = (program, cli) => {
  const host = program
    .command("host")
    .description("Link other machines over ssh, and see their sessions as HOST/name")
    .addHelpText("after", examples("acpmux host add gpu me@gpu.example"));
  host
    .command("add")
    .description("Pair with a machine's acpmux. It asks for this machine's passphrase, then for that one's")
    .argument("<name>", "what to call it here")
    .argument("<target>", "USER@HOST, ssh://USER@HOST:PORT, or a name from your ssh config")
    .option("--program <command>", "how its shell runs acpmux, if that is not on the PATH that ssh gives")
    .option("--ssh-config <file>", "an ssh config in place of your own")
    .option("--full-access", "let this machine start and drive sessions there in any folder, at any level")
    // So that a target that starts with a dash gets its own message.
    .allowUnknownOption()
    .addHelpText(
      "after",
      examples("acpmux host add gpu me@gpu.example", "acpmux host add mini mini --program '~/.local/bin/acpmux'"),
    )
    .action(async (name, target, { program, sshConfig, fullAccess }) => {
      if (target.startsWith("-")) {
        throw usageError(
          `ssh would take the target "${target}" for an option. Put options in your ssh config, and give the host's name.`,
        );
      }
      const params = { name, target, program, sshConfig: sshConfig && resolve(sshConfig), fullAccess };
      const row = await withItsPassphrase(cli, name, (passphrase) =>
        cli.call("_acpmux/host/add", { ...params, passphrase }),
      );
      cli.result(row, `${name} is linked. Try \`acpmux dispatch BRIEF --host ${name}\`.`);
    });
  host
    .command("ls")
    .alias("list")
    .description("List the hosts: whether each can be reached, its version, load and live sessions")
    .addHelpText("after", examples("acpmux host ls"))
    .action(async () => {
      const result = await cli.persist("_acpmux/host/list", {});
      cli.result(result, () =>
        result.hosts.length > 0
          ? printHosts(cli, result.hosts)
          : cli.note("No host is linked. `acpmux host add` links one."),
      );
    });
  host
    .command("set")
    .description("Change what this machine may do on a host. Turning Full access on asks for that machine's passphrase")
    .argument("<host>")
    .addOption(fullAccessOption("whether it starts and drives sessions there in any folder, at any level"))
    .addHelpText("after", examples("acpmux host set gpu --full-access on"))
    .action(async (name, { fullAccess }) => {
      const params = { name, fullAccess: fullAccess === "on" };
      if (await linksInwards(cli, name)) return setFullAccess(cli, name, fullAccess);
      const row = await withItsPassphrase(cli, name, (passphrase) =>
        cli.call("_acpmux/host/set", { ...params, passphrase }),
      );
      cli.result(row, `Full access is ${fullAccess} for this machine on ${name}.`);
    });
  host
    .command("rm")
    .description("Unlink a host. Its sessions go on there")
    .argument("<host>")
    .addHelpText("after", examples("acpmux host rm gpu"))
    .action(async (name) => {
      const result = await cli.call("_acpmux/host/remove", { name });
      cli.result(result, `Removed ${name}.`);
      if (!result.revoked)
        cli.warn(`${name} could not be told. \`acpmux device rm\` there revokes this machine's key.`);
    });
  host
    .command("bridge", { hidden: true })
    .description("The far end of a link, which ssh runs")
    .action(async () => (await import("../../client/bridge.js")).bridge());
};

/** Whether that is the name of a machine that links to this one, and not of one that this one links to. */
async function linksInwards(cli: Cli, name: string): Promise<boolean> {
  const [{ hosts }, { devices }] = [await cli.call("_acpmux/host/list", {}), await cli.call("_acpmux/device/list", {})];
  return (
    !hosts.some((host) => host.name === name) &&
    devices.some((device) => device.kind === "host" && [device.name, device.id].includes(name))
  );
}

async function withItsPassphrase(
  cli: Cli,
  name: string,
  call: (passphrase?: string) => Promise<HostRow>,
): Promise<HostRow> {
  try {
    return await call();
  } catch (error) {
    if (!hasReason(error, "host.passphrase_required")) throw error;
    return call(await (await import("../person.js")).readPassphrase(cli, `The acpmux passphrase of ${name}`));
  }
}

function printHosts(cli: Cli, hosts: HostRow[]): void {
  out.table(
    ["NAME", "STATE", "VERSION", "LOAD", "LIVE", "ACCESS", "TARGET"],
    hosts.map(({ name, state, version = "", load, cores, liveSessions, fullAccess, target }) => [
      name,
      [state, state === "connected" ? "green" : "yellow"],
      version,
      load === undefined ? "" : `${load.toFixed(2)} on ${cores} cores`,
      String(liveSessions ?? ""),
      fullAccess === undefined ? "" : fullAccess ? "Full access" : "guarded",
      target,
    ]),
  );
  for (const { name, problem } of hosts) if (problem) cli.note(`${name}: ${problem}`, "yellow");
}
