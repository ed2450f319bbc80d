/** Which changed files decide what a project's check runs. */

import { basename, normalize } from "node:path";
import { parse as parseToml } from "smol-toml";
import { dig, isObject } from "../protocol/json.js";

/** The part of a file that bears on the check. The check is changed if that differs. */
type Bearing = (text: string) => unknown;

const whole: Bearing = (text) => text;
const linesOnTests: Bearing = (text) => text.split("\n").filter((line) => /test|skip|exclude/i.test(line));

const RUNNER_SETTINGS: [name: RegExp, bearing: Bearing][] = [
  [/^(jest|vitest|playwright|cypress|ava|karma)\.(config|conf|workspace|setup)\.|^\.(mocharc|nycrc|c8rc|taprc)/, whole],
  [/^(pytest\.ini|tox\.ini|noxfile\.py|\.coveragerc|\.rspec|phpunit\.xml(\.dist)?|nextest\.toml)$/, whole],
  [
    /^conftest\.py$/,
    (text) => text.split("\n").filter((line) => /pytest_|collect_ignore|skip|xfail|autouse|exit/.test(line)),
  ],
  [/^\.npmrc$/, (text) => text.split("\n").filter((line) => /script|node-options/.test(line))],
  [/^pyproject\.toml$/, (text) => ["pytest", "coverage", "tox"].map((tool) => dig(parseToml(text), "tool", tool))],
  [/^(setup\.cfg|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?|CMakeLists\.txt|vite\.config\.\w+)$/, linesOnTests],
];

/** The settings of a program that is not a test runner count only where the check names that program. */
const PROGRAM_SETTINGS: [program: string, name: RegExp][] = [
  ["make", /^((GNU)?[Mm]akefile|.*\.mk)$/],
  ["just", /^[Jj]ustfile$/],
  ["rake", /^Rakefile$/],
  ["tsc", /^tsconfig.*\.json$/],
  ["eslint", /^(\.eslint|eslint\.config\.)/],
  ["biome", /^biome\.jsonc?$/],
  ["mypy", /^\.?mypy\.ini$/],
  ["ruff", /^\.?ruff\.toml$/],
];

/** A file that a command runs: its first word if that is a path, or an interpreter's first argument. */
const RUN_FILE =
  /(?:(?:^|[;&|(]\s*)(?=[\w.-]+\/)|\b(?:(?:ba|z)?sh|node|tsx|python3?|ruby|perl|php) +(?:-\S+ +)*)([\w./-]+)/gm;

const wordsOf = (command: string) => new Set(command.split(/[^\w:.-]+/));

/** The scripts of a package.json that a command leads to, by way of other scripts too. */
export function scriptsReached(command: string, manifest: string): Record<string, string> {
  const scripts = dig(attempt(JSON.parse, manifest), "scripts");
  const reached: Record<string, string> = {};
  const names = wordsOf(command.replace(/\bnpm t\b/, "npm test"));
  for (const word of names)
    for (const name of [`pre${word}`, word, `post${word}`]) {
      const script = isObject(scripts) && Object.hasOwn(scripts, name) && scripts[name];
      if (typeof script !== "string") continue;
      reached[name] = script;
      for (const next of wordsOf(script)) names.add(next);
    }
  return reached;
}

/** `commands` is the check, with the scripts that it leads to. Undefined for a file that has no say in it. */
export function bearingOf(path: string, commands: string): Bearing | undefined {
  const name = basename(path);
  if (path === ".acpmux.json") return whole;
  if (name === "package.json")
    return (text) => [
      Object.entries(scriptsReached(commands, text)).sort(),
      ...["jest", "mocha", "ava", "c8", "nyc"].map((runner) => dig(attempt(JSON.parse, text), runner)),
    ];
  const isRun = [...commands.matchAll(RUN_FILE)].some(([, file = ""]) => `/${path}`.endsWith(`/${normalize(file)}`));
  const words = wordsOf(commands);
  if (isRun || PROGRAM_SETTINGS.some(([program, file]) => words.has(program) && file.test(name))) return whole;
  const bearing = RUNNER_SETTINGS.find(([file]) => file.test(name))?.[1];
  return bearing && ((text) => attempt(bearing, text) ?? text);
}

/** A file that does not parse has changed the check too, which its caller sees from what differs. */
function attempt(parse: Bearing, text: string): unknown {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}
