import { Option } from "@commander-js/extra-typings";
import { type Cli, examples, type Register } from "../cli.js";
import { out } from "../output.js";
import { localTime } from "../show.js";

export function fullAccessOption(description: string) {
  return new Option("--full-access <switch>", description).choices(["on", "off"] as const).makeOptionMandatory();
}

export async function setFullAccess(cli: Cli, device: string, setting: "on" | "off"): Promise<void> {
  const changed = await cli.persist("_acpmux/device/set", { device, fullAccess: setting === "on" });
  cli.result(changed, `Full access is ${setting} for ${changed.name}.`);
}

export const deviceCommand: Register = (program, cli) => {
  const device = program
    .command("device")
    .description("Pair a phone or another browser, and manage whatever may reach this daemon")
    .addHelpText("after", examples("acpmux device pair phone --url https://box.example.ts.net"));
  device
    .command("pair")
    .description("Print a one-time link and its QR code. It needs the person")
    .argument("[name]", "what to call it")
    .option("--url <address>", "where the device reaches the dashboard through your tunnel; its host name is allowed")
    .option("--full-access", "let it start and drive sessions in any folder, at any level")
    .addHelpText("after", examples("acpmux device pair phone --url https://box.example.ts.net"))
    .action(async (name, { url, fullAccess }) => {
      const { link, expiresAt } = await cli.persist("_acpmux/device/invite", { kind: "device", name, url, fullAccess });
      // Light modules are drawn, as the terminal's text is; a scanner reads either way round.
      if (!cli.json) cli.note((await import("uqr")).renderUnicodeCompact(link, { border: 2 }), "bold");
      cli.result({ url: link, expiresAt }, link);
      cli.note("The link works once, for five minutes.");
      if (url) return;
      const { port } = new URL(link);
      cli.note(
        `It is on this machine's loopback. From another computer: \`ssh -L ${port}:127.0.0.1:${port} THIS_MACHINE\`.\n` +
          `For a phone: \`tailscale serve --bg http://127.0.0.1:${port}\`, then pair with --url and the address that it prints.`,
      );
    });
  device
    .command("ls")
    .alias("list")
    .description("List the browsers, devices and hosts that hold a key to this daemon")
    .addHelpText("after", examples("acpmux device ls"))
    .action(async () => {
      const result = await cli.persist("_acpmux/device/list", {});
      const rows = result.devices.map(({ id, name, kind, fullAccess, pairedAt }) => {
        const access = kind === "browser" ? "acts as you" : fullAccess ? "Full access" : "guarded";
        return [id, name, kind, access, localTime(pairedAt)];
      });
      cli.result(result, () =>
        rows.length > 0 ? out.table(["ID", "NAME", "KIND", "ACCESS", "PAIRED"], rows) : cli.note("Nothing is paired."),
      );
    });
  device
    .command("set")
    .description("Change what a paired device or host may do here. It needs the person")
    .argument("<device>", "its id or name")
    .addOption(fullAccessOption("whether it starts and drives sessions in any folder, at any level"))
    .addHelpText("after", examples("acpmux device set phone --full-access on"))
    .action((name, { fullAccess }) => setFullAccess(cli, name, fullAccess));
  device
    .command("rm")
    .description("Revoke its key and close its connections. It needs the person")
    .argument("<device>", "its id or name")
    .addHelpText("after", examples("acpmux device rm phone"))
    .action(async (name) => {
      const removed = await cli.call("_acpmux/device/remove", { device: name });
      cli.result(removed, `Removed ${removed.name}.`);
    });
};
