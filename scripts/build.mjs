import { chmodSync, copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { build } from "rolldown";
import { lazyBuiltins } from "./lazy-builtins.mjs";
import { licencesOf } from "./licences.mjs";

const PROGRAMS = {
  acpmux: "src/cli/main.ts",
  daemon: "src/daemon/main.ts",
  keeper: "src/keeper/main.ts",
  shim: "src/shim/main.ts",
  gateway: "src/gateway/main.ts",
  meter: "src/meter/main.ts",
  // A gateway that outlives an upgrade still runs the socket maker by this name.
  door: "src/gateway/socket-maker.ts",
  runner: "src/job/main.ts",
  "claude-hook": "src/harness/claude-hook.ts",
  "demo-agent": "src/demo/agent.ts",
  index: "src/client/index.ts",
};
const STYLES = ["base", "layout", "tree", "cards", "session", "text", "changes", "digest", "board", "settings"];
const transform = { target: "es2023", define: { "process.env.NODE_ENV": '"production"', "process.env.DEV": '""' } };

/**
 * One build each. The command line has all that it needs at its start in one chunk, and the rest in others. Every other
 * program is one file, because it may outlive an upgrade that deletes the chunks.
 */
function buildProgram([name, source]) {
  return build({
    input: { [name]: source },
    platform: "node",
    transform,
    // Ink imports the second only under a debugger.
    external: ["libsql", "react-devtools-core"],
    // jsonc-parser's CommonJS build hides its imports from a bundler.
    resolve: { mainFields: ["module", "main"] },
    plugins: [lazyBuiltins],
    checks: { ineffectiveDynamicImport: false },
    preserveEntrySignatures: "allow-extension",
    output: {
      dir: "dist",
      chunkFileNames: `${name}-[hash].js`,
      comments: false,
      minify: name === "acpmux",
      codeSplitting: name === "acpmux" && { groups: [{ name: "start", tags: ["$initial"] }] },
    },
  });
}

/** `--require` takes only CommonJS, and the Node that loads this is the project's, which may be old. */
function buildPreload() {
  return build({
    input: "src/sandbox/package-managers/fetch-proxy.ts",
    platform: "node",
    transform: { target: "es2019" },
    output: { file: "dist/fetch-proxy.cjs", format: "cjs", comments: false },
  });
}

async function buildPage() {
  const page = await build({
    input: "src/web/main.tsx",
    transform,
    // The Markdown parser's build for browsers decodes entities through innerHTML, which the page's policy forbids.
    resolve: { conditionNames: ["worker", "import", "browser", "default"] },
    checks: { moduleLevelDirective: false },
    output: { dir: "dist/web", minify: true },
  });
  for (const file of ["index.html", "icon.svg"]) copyFileSync(`src/web/${file}`, `dist/web/${file}`);
  writeFileSync("dist/web/main.css", STYLES.map((name) => readFileSync(`src/web/styles/${name}.css`)).join("\n"));
  return page;
}

/** What a runner is sent: the job's own program, and those that an agent calls. */
function writeParcel(builds) {
  const chunks = builds.flatMap(({ output }) => output.map(({ fileName }) => fileName));
  const sent = chunks.filter((name) =>
    /^(acpmux(-.*)?\.js|(runner|shim|claude-hook)\.js|fetch-proxy\.cjs)$/.test(name),
  );
  const paths = [...sent.map((name) => `dist/${name}`), "package.json", "skills/acpmux/SKILL.md"];
  const files = Object.fromEntries(paths.map((path) => [path, readFileSync(path, "utf8")]));
  writeFileSync("dist/runner.parcel", gzipSync(JSON.stringify(files)));
}

// Only on request: a command that runs from this folder still loads the chunks of the build that it started with.
if (process.argv.includes("--clean")) rmSync("dist", { recursive: true, force: true });
const builds = await Promise.all([...Object.entries(PROGRAMS).map(buildProgram), buildPreload(), buildPage()]);
writeParcel(builds);
chmodSync("dist/acpmux.js", 0o755);
writeFileSync("dist/THIRD-PARTY-LICENCES.txt", licencesOf(builds));
