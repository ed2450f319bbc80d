import { chmodSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { licencesOf } from "./licences.mjs";

const outdir = "dist";

const common = {
  outdir,
  bundle: true,
  platform: "node",
  target: "node20.19",
  format: "esm",
  // What a command imports lazily stays in a chunk of its own, out of its start-up.
  splitting: true,
  // Ink imports the second only under a debugger.
  external: ["libsql", "react-devtools-core"],
  metafile: true,
  define: { "process.env.NODE_ENV": '"production"', "process.env.DEV": '""' },
  // jsonc-parser's CommonJS build hides its imports from a bundler.
  mainFields: ["module", "main"],
  // For the CommonJS libraries in the bundle.
  banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
  logLevel: "warning",
};

const programs = {
  acpmux: "src/cli/main.ts",
  keeper: "src/keeper/main.ts",
  shim: "src/shim/main.ts",
  "demo-agent": "src/demo/agent.ts",
  index: "src/client/index.ts",
};

// Only on request: a daemon that runs from this folder still loads the chunks of the build that it started with.
if (process.argv.includes("--clean")) rmSync(outdir, { recursive: true, force: true });
// One build each, so that a program loads one file at its start and not every chunk that it shares with another.
const builds = await Promise.all(
  Object.entries(programs).map(([name, source]) =>
    build({ ...common, entryPoints: { [name]: source }, chunkNames: `${name}-[hash]` }),
  ),
);
const page = await build({
  metafile: true,
  outdir: `${outdir}/web`,
  entryPoints: ["main.tsx", "main.css", "index.html", "icon.svg"].map((file) => `src/web/${file}`),
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  // The Markdown parser's build for browsers decodes entities through innerHTML, which the page's policy forbids.
  conditions: ["worker"],
  logLevel: "warning",
});
chmodSync(`${outdir}/acpmux.js`, 0o755);
writeFileSync(`${outdir}/THIRD-PARTY-LICENCES.txt`, licencesOf([...builds, page]));
