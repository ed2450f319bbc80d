/** Guesses a project's setup and check from the files at its top. */

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

export interface Commands {
  setup?: string;
  check?: string;
}

type Guess = (has: (name: string, holding?: RegExp) => boolean) => Commands | false;

/** What `npm init` writes is no test. */
const OWN_TEST = /"test"\s*:\s*"(?!echo \\"Error: no test)/;

const javascript: Guess = (has) => {
  const setups: [lock: string, setup: string][] = [
    ["pnpm-lock.yaml", "pnpm install --frozen-lockfile"],
    ["yarn.lock", has(".yarnrc.yml") ? "yarn install --immutable" : "yarn install --frozen-lockfile"],
    ["bun.lock", "bun install --frozen-lockfile"],
    ["package-lock.json", "npm ci"],
    ["npm-shrinkwrap.json", "npm ci"],
    ["package.json", "npm install --no-package-lock"],
  ];
  const setup = setups.find(([lock]) => has(lock))?.[1];
  const tool = setup?.split(" ", 1)[0];
  return (
    setup !== undefined && {
      setup,
      check: has("package.json", OWN_TEST) ? `${tool === "bun" ? "bun run" : tool} test` : undefined,
    }
  );
};

const python: Guess = (has) => {
  const requirements = ["requirements.txt", "requirements-dev.txt", "requirements-test.txt"].filter((name) =>
    has(name),
  );
  const usesPytest = [...requirements, "pyproject.toml", "setup.cfg", "setup.py"].some((name) => has(name, /pytest/));
  const tests = usesPytest ? "pytest" : "unittest discover";
  if (has("uv.lock")) return { setup: "uv sync --locked", check: `uv run --no-sync python -m ${tests}` };
  if (has("poetry.lock"))
    return { setup: "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install", check: `poetry run python -m ${tests}` };
  const isPackage = has("pyproject.toml", /^\[project\]/m) || has("setup.py");
  const installed = [
    ...requirements.map((name) => `-r ${name}`),
    ...(isPackage ? ["-e ."] : []),
    ...(usesPytest ? ["pytest"] : []),
  ];
  return (
    (requirements.length > 0 || isPackage) && {
      setup: `python3 -m venv .venv && .venv/bin/pip install ${installed.join(" ")}`,
      check: `.venv/bin/python -m ${tests}`,
    }
  );
};

const rust: Guess = (has) =>
  has("Cargo.toml") && { setup: `cargo fetch${has("Cargo.lock") ? " --locked" : ""}`, check: "cargo test" };

const go: Guess = (has) => has("go.mod") && { setup: "go mod download", check: "go test ./..." };

const java: Guess = (has) => {
  const maven = has("mvnw") ? "./mvnw" : "mvn";
  if (has("pom.xml")) return { setup: `${maven} -B -q validate`, check: `${maven} -B -q test` };
  const gradle = has("gradlew") ? "./gradlew" : "gradle";
  return (
    (has("build.gradle") || has("build.gradle.kts")) && {
      setup: `${gradle} --no-daemon -q dependencies`,
      check: `${gradle} --no-daemon test`,
    }
  );
};

export function proposeCommands(top: string): Commands {
  const has = (name: string, holding?: RegExp) =>
    existsSync(join(top, name)) && (holding?.test(readFileSync(join(top, name), "utf8")) ?? true);
  const found = [javascript, python, rust, go, java].flatMap((guess) => guess(has) || []);
  const all = (step: keyof Commands) => found.flatMap((commands) => commands[step] ?? []).join(" && ") || undefined;
  const target = ["test", "check"].find((name) => has("Makefile", new RegExp(`^${name}:`, "m")));
  return { setup: all("setup"), check: all("check") ?? (target && `make ${target}`) };
}
