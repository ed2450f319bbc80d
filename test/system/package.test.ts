import { execFile } from "node:child_process";
import { cpSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { Rig } from "../support/rig.js";

const CHECKOUT = resolve(import.meta.dirname, "../..");
const run = async (cwd, program, ...args) => (await promisify(execFile)(program, args, { cwd })).stdout;

/** The work tree as a repository of its own, so that building it disturbs no other test. */
async function copyOfCheckout(rig) {
  const source = rig.folder("source");
  const files = await run(CHECKOUT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of files.split("\0").filter(Boolean)) cpSync(join(CHECKOUT, file), join(source, file));
  await run(source, "git", "init", "-q");
  await run(source, "git", "add", ".");
  await run(source, "git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "Copy");
  return source;
}

test("the packed package, installed with scripts off, runs the demo, the dashboard and the library", async () => {
  const rig = new Rig();
  const source = await copyOfCheckout(rig);
  symlinkSync(join(CHECKOUT, "node_modules"), join(source, "node_modules"));
  const tarball = (await run(source, "npm", "pack", "--silent")).trim().split("\n").at(-1);
  const prefix = rig.folder("prefix");
  await run(prefix, "npm", "install", "--prefix", prefix, "--ignore-scripts", "--no-audit", join(source, tarball));
  rig.bin = join(prefix, "node_modules/.bin/acpmux");
  expect(await rig.cli(["demo"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Answered by session lead"),
  });
  expect((await rig.cli(["guide"])).stdout).toContain("start_session");

  const { webUrl } = await rig.launch();
  expect((await rig.cli(["web"], { person: true })).stdout).toContain(`${webUrl}#pair=`);
  const page = await (await fetch(webUrl)).text();
  const files = [...page.matchAll(/(?:src|href)="(.+?)"/g)].map(([, file]) => fetch(new URL(file, webUrl)));
  expect((await Promise.all(files)).map(({ status }) => status)).toEqual([200, 200, 200]);

  cpSync(join(prefix, "node_modules/acpmux/examples/run-a-turn.mjs"), join(prefix, "example.mjs"));
  const example = await promisify(execFile)(process.execPath, ["example.mjs", "hi"], { cwd: prefix, env: rig.env });
  expect(example.stdout).toMatch(/^echo: hi\n.*: completed\n$/);
  writeFileSync(
    join(prefix, "typed.mts"),
    `import { connect } from "acpmux";
    const row = await (await connect()).call("_acpmux/info", { sessionId: "api" });
    // @ts-expect-error
    const depth: string = row.depth;`,
  );
  expect(
    await run(
      prefix,
      join(CHECKOUT, "node_modules/.bin/tsc"),
      "--noEmit",
      "--strict",
      "--skipLibCheck",
      "--module",
      "nodenext",
      "typed.mts",
    ),
  ).toBe("");
});

test.each([
  ["into a project", [], "node_modules/.bin"],
  ["globally", ["--global"], "bin"],
])("it installs from a git URL %s", async (_how, flags, bin) => {
  const rig = new Rig();
  const prefix = rig.folder("prefix");
  await run(
    prefix,
    "npm",
    "install",
    ...flags,
    "--prefix",
    prefix,
    "--no-audit",
    `git+file://${await copyOfCheckout(rig)}`,
  );
  rig.bin = join(prefix, bin, "acpmux");
  expect((await rig.cli(["demo"])).code).toBe(0);
});
