import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AcpmuxError } from "../../protocol/errors.js";
import { inheritable } from "../../system/environment.js";
import { harnessFolder, resolveHome } from "../../system/home.js";
import { outsideSandboxes } from "../../system/writable-places.js";
import { examples, type Register } from "../cli.js";
import { handOverTerminal } from "../hand-over.js";
import { out } from "../output.js";
import { shortPath } from "../show-rows.js";

export const harnessCommand: Register = (program, cli) => {
  const harness = program
    .command("harness")
    .description("List, install or sign in to harnesses")
    .addHelpText("after", examples("acpmux harness ls"));

  harness
    .command("ls")
    .alias("list")
    .description("List the harnesses, and where each was found")
    .addHelpText("after", examples("acpmux harness ls"))
    .action(async () => {
      const result = await cli.persist("_acpmux/harnesses", {});
      const rows = result.harnesses.map(({ name, family, path, isDefault, package: pinned }) => [
        isDefault ? `${name} (default)` : name,
        family,
        path ? shortPath(path) : `not found${pinned ? `: acpmux harness install ${family}` : ""}`,
      ]);
      cli.result(result, () => out.table(["NAME", "FAMILY", "PROGRAM"], rows));
    });

  harness
    .command("login")
    .description("Run a harness's own sign-in, wherever it is installed")
    .argument("<harness>")
    .addHelpText("after", examples("acpmux harness login codex"))
    .action(async (name) => {
      const code = await handOverTerminal(await cli.persist("_acpmux/harness/login", { harness: name }));
      if (code !== 0) throw new AcpmuxError("harness.auth_required", `${name}'s sign-in did not finish. Try it again.`);
      cli.result({ name }, () => cli.note("Send your prompt again."));
    });

  harness
    .command("install")
    .description("Fetch a harness, at the version that acpmux is tested with, into the home")
    .argument("<name>")
    .addHelpText("after", examples("acpmux harness install claude"))
    .action(async (name) => {
      const installable = (await cli.persist("_acpmux/harnesses", {})).harnesses.filter(
        (row) => row.package && row.name === row.family,
      );
      const pinned = installable.find((row) => row.name === name)?.package;
      if (!pinned) {
        const known = installable.map((row) => row.name).join(", ");
        throw new AcpmuxError(
          "harness.not_found",
          `acpmux can install ${known}. Install "${name}" yourself, and name it in config.json.`,
        );
      }
      const folder = harnessFolder(resolveHome(), name);
      cli.note(`Installing ${pinned}…`);
      await install(pinned, folder);
      cli.result({ name, package: pinned, folder }, `Installed ${pinned}. Try \`acpmux run -m ${name} "hello"\`.`);
    });
};

async function install(pinned: string, folder: string): Promise<void> {
  const { spawnSync } = await import("node:child_process");
  const versionAt = pinned.lastIndexOf("@");
  const name = pinned.slice(0, versionAt);
  mkdirSync(folder, { recursive: true });
  const manifest = {
    private: true,
    dependencies: { [name]: pinned.slice(versionAt + 1) },
    allowScripts: { [name]: true },
  };
  writeFileSync(join(folder, "package.json"), JSON.stringify(manifest));
  const args = ["install", "--prefix", folder, "--no-audit", "--no-fund", "--loglevel=error"];
  const { status, error, stderr } = spawnSync("npm", args, {
    cwd: folder,
    env: outsideSandboxes(inheritable(process.env)),
    encoding: "utf8",
  });
  if (status === 0) return;
  const cause = error?.message ?? stderr.trim().split("\n").slice(0, 3).join(" ");
  throw new AcpmuxError(
    "harness.failed",
    `npm could not install ${pinned} (${cause}). Check that npm is on PATH and can reach its registry.`,
  );
}
