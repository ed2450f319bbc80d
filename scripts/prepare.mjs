// npm runs this to build the package, in a checkout or in the clone that it makes to install from a git URL.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";

const run = (program, args, env) => execFileSync(program, args, { env, stdio: ["ignore", 2, 2] });

// A global install passes its own settings on, so npm has put no build tools in the clone.
if (!existsSync("node_modules/rolldown")) {
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_config_(global|location|prefix|omit)$/i.test(name)),
  );
  run("npm", ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"], env);
}
run(process.execPath, ["scripts/build.mjs", "--clean"]);
run("node_modules/.bin/tsc", ["-p", "tsconfig.types.json"]);
