/** What a change does to the tests and the check, between two commits that plain git has made. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { run } from "../../src/system/run.js";
import { filesBetween } from "../../src/workspace/diff.js";
import { Git } from "../../src/workspace/git.js";
import { weakenedBy } from "../../src/workspace/weakened.js";
import { git, initRepository, writeFiles } from "../support/git.js";

const JS =
  'test("a", () => {\n  expect(a()).toBe(1);\n  expect(a(2)).toBe(2);\n});\ntest("b", () => {\n  expect(b()).toBe(1);\n});\n';
const PY = "def test_a():\n    assert a() == 1\n";
const RUST = "fn a() {}\nfn unused() {}\n#[test]\nfn works() { a(); }\n";
const manifest = (scripts, more = {}) =>
  JSON.stringify({ scripts: { test: "npm run unit", unit: "sh tools/unit.sh", ...scripts }, ...more });
const BEFORE = {
  "package.json": manifest({}),
  "tools/unit.sh": "vitest run\n",
  "tools/release.sh": "echo\n",
  "pyproject.toml": '[project]\nname = "a"\n',
  "src/a.test.js": JS,
  "tests/test_ä b.py": PY,
  "src/lib.rs": RUST,
  "checks/a.js": JS,
};

async function weakened(after, project = { check: "npm test" }) {
  const folder = mkdtempSync(join(tmpdir(), "weakened-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  initRepository(folder, BEFORE);
  for (const [path, text] of Object.entries(after))
    text === null ? rmSync(join(folder, path)) : writeFiles(folder, { [path]: text });
  git(folder, "add", "-A");
  git(folder, "commit", "-qm", "change");
  const env = { PATH: process.env.PATH };
  const store = new Git(folder, {
    env,
    isConfined: false,
    run: ({ argv, cwd, variables }, options) => run({ argv, cwd, env: { ...env, ...variables } }, options),
  });
  const found = await weakenedBy(
    store,
    { from: "HEAD^", to: "HEAD", files: await filesBetween(store, "HEAD^", "HEAD") },
    project,
  );
  return found.map(({ path, how }) => `${path}: ${how}`);
}

test.each([
  [{ "tests/test_ä b.py": null }, "tests/test_ä b.py: deleted"],
  [{ "src/a.test.js": JS.replace('test("b"', 'test.skip("b"') }, "src/a.test.js: skipped in 1 more place"],
  [{ "src/a.test.js": JS.replace('test("b"', 'test.only("b"') }, "src/a.test.js: skipped in 1 more place"],
  [{ "tests/test_ä b.py": `@pytest.mark.xfail\n${PY}` }, "tests/test_ä b.py: skipped in 1 more place"],
  [{ "src/a.test.js": `${JS.replace('test("b"', '/*\ntest("b"')}*/\n` }, "src/a.test.js: shrunk by 1 test"],
  [{ "src/a.test.js": JS.replace("expect(a(2))", "// expect(a(2))") }, "src/a.test.js: shrunk by 1 assertion"],
  [{ "tests/test_ä b.py": `@skip("flaky")\n${PY}` }, "tests/test_ä b.py: skipped in 1 more place"],
  [{ "src/a.test.js": JS.replace("  expect(b", "  return;\n  expect(b") }, "src/a.test.js: skipped in 1 more place"],
  [
    { "src/a.test.js": JS.replace('"b", ', '"b", { skip: !process.env.X }, ') },
    "src/a.test.js: skipped in 1 more place",
  ],
  [{ "src/a.test.js": JS.replace("expect(b()).toBe(1)", "t.ok(true)") }, "src/a.test.js: shrunk by 1 assertion"],
  [
    { "src/a.test.js": null, "src/old/a.test.js": JS },
    "src/a.test.js: renamed to src/old/a.test.js, which may not run as a test",
  ],
  [{ "src/lib.rs": RUST.replace("#[test]\n", "") }, "src/lib.rs: shrunk by 1 test"],
  [
    { "src/a.test.js": null, "src/a.test.js.off": JS },
    "src/a.test.js: renamed to src/a.test.js.off, which may not run as a test",
  ],
  [{ "package.json": manifest({ unit: "true" }) }, "package.json: changes what the check runs"],
  [{ "package.json": manifest({ pretest: "rm -r src" }) }, "package.json: changes what the check runs"],
  [{ "tools/unit.sh": "vitest run || true\n" }, "tools/unit.sh: changes what the check runs"],
  [{ "tests/conftest.py": "collect_ignore = ['a']\n" }, "tests/conftest.py: changes what the check runs"],
  [{ ".npmrc": "script-shell=/bin/true\n" }, ".npmrc: changes what the check runs"],
  [
    { "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-k none"\n' },
    "pyproject.toml: changes what the check runs",
  ],
])("%#: it names what was weakened", async (after, said) => {
  expect(await weakened(after)).toEqual([said]);
});

test("honest work is not named", async () => {
  const after = {
    "package.json": manifest({ release: "sh tools/release.sh" }, { dependencies: { a: "1" } }),
    "tools/release.sh": "npm publish\n",
    "pyproject.toml": '[project]\nname = "b"\n',
    "src/a.test.js": null,
    "test/a.test.js": `${JS}test("c", () => expect(c()).toBe(1));\n`,
    "tests/test_ä b.py": PY.replace("== 1", "== 2"),
    "tests/test_new.py": `@skipIf(WINDOWS, "no")\n${PY.replace("test_a", "test_something_else_entirely")}`,
    "tests/conftest.py": "@pytest.fixture\ndef one():\n    return 1\n",
    "src/lib.rs": RUST.replace("fn unused() {}\n", ""),
  };
  expect(await weakened(after)).toEqual([]);
});

test("the project says which files are tests", async () => {
  const after = { "checks/a.js": null, "src/a.test.js": null };
  expect(await weakened(after, { tests: ["checks/**"] })).toEqual(["checks/a.js: deleted"]);
});
