// npm runs this to build the package, in a checkout or in the clone that it makes to install from a git URL.
import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";

const run = (program, args, options) => execFileSync(program, args, { stdio: ["ignore", 2, 2], ...options });

function installDependencies(cwd, flag) {
  const isOfOuterInstall = (name) => /^npm_config_(global|location|prefix|omit)$/i.test(name);
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !isOfOuterInstall(name)));
  run("npm", ["ci", flag, "--ignore-scripts", "--no-audit", "--no-fund"], { cwd, env });
}

/**
 * To prepare its clone npm runs an inner `npm install`, which inherits `--global`. That installs no build tools, and
 * replaces the folder that is being installed into, dependencies and all, by a link to the clone, which is soon deleted.
 */
function undoInnerInstall() {
  const isInner = process.env._PACOTE_NO_PREPARE_;
  if (isInner || !basename(process.cwd()).startsWith("git-clone")) return;
  const installed = join(execFileSync("npm", ["root", "--global"], { encoding: "utf8" }).trim(), "acpmux");
  if (!existsSync(installed) || realpathSync(installed) !== realpathSync(".")) return;
  unlinkSync(installed);
  mkdirSync(installed);
  for (const file of ["package.json", "package-lock.json"]) copyFileSync(file, join(installed, file));
  installDependencies(installed, "--omit=dev");
}

if (!existsSync("node_modules/rolldown")) installDependencies(".", "--include=dev");
run(process.execPath, ["scripts/build.mjs", "--clean"]);
run("node_modules/.bin/tsc", ["-p", "tsconfig.types.json"]);
undoInnerInstall();
