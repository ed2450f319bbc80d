/** "Passed" means that a clean checkout passes, however warm the one that acpmux keeps. */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { reasonOf, refusal } from "../support/daemon.js";
import { writeFiles } from "../support/git.js";
import { openWorkshop, projectFile, Workshop } from "../support/workshop.js";

/** Lands `script` as a new worker, and resolves with how often the setup ran for its check. */
async function setupsFor(shop, name, script, fields?) {
  await shop.worker(name, script, fields);
  await shop.land(name);
  const chores = await shop.events(name, "chore");
  return chores.filter(({ chore, place, status }) => chore === "setup" && place && status === "started").length;
}

test("an ignored file of the worker's does not help its check", async () => {
  const shop = await openWorkshop({
    files: { ".gitignore": "helper.sh\n", "run.sh": "true\n", ...projectFile({ check: "sh run.sh" }) },
  });
  await shop.worker("api", "echo true > helper.sh; echo '. ./helper.sh' > run.sh");
  expect(await reasonOf(shop.land("api"))).toBe("land.check_failed");
  await shop.sh("api", "git add -f helper.sh");
  expect((await shop.land("api")).evidence.checkedIn).toBe("clean");
});

test("the setup runs again exactly when something that it read has changed", async () => {
  const shop = await openWorkshop({
    files: {
      ".gitignore": "made\n",
      "install.sh": "mkdir -p made; cat deps.txt >made/deps; cat schema/* >made/schema\n",
      "deps.txt": "one\n",
      "schema/a.txt": "a\n",
      "src/a.txt": "a\n",
      ...projectFile({ setup: "sh install.sh", check: "cmp deps.txt made/deps && cat schema/* | cmp - made/schema" }),
    },
  });
  const steps = [
    ["echo first >> src/a.txt", 1],
    ["echo second >> src/a.txt", 0],
    ["mkdir docs; echo new | tee src/b.txt docs/b.txt NOTES.md", 0],
    ["git rm -q src/a.txt", 0],
    ["echo two >> deps.txt", 1],
    ["echo more >> schema/a.txt", 1],
    ["echo b > schema/b.txt", 1],
    ["git rm -q schema/a.txt", 1],
    ["echo third >> src/b.txt", 0],
    ["echo true >> install.sh", 1],
  ];
  for (const [index, [script, setups]] of steps.entries())
    expect([script, await setupsFor(shop, `w${index}`, script)]).toEqual([script, setups]);
});

describe.each([
  ["outside a sandbox", undefined, "node_modules"],
  ["in a sandbox", { sandbox: true }, "node_modules"],
  ["in a sandbox's home", { sandbox: true }, "$HOME"],
])("what a check does %s does not reach the next", (_where, fields, folder) => {
  test("whether it adds, changes, deletes or locks", async () => {
    const shop = await openWorkshop({
      unprivileged: true,
      files: {
        ".gitignore": "node_modules\n",
        "then.sh": "",
        ...projectFile({
          setup: `mkdir -p ${folder}/lib; echo good > ${folder}/lib/index`,
          check: `here=$PWD; cd ${folder}; test "$(ls lib; cat lib/index; ls -ld lib | cut -c1-4)" = "$(printf 'index\\ngood\\ndrwx')" && . $here/the*.sh`,
        }),
      },
    });
    const leavings = [
      "mkdir lib/cache; touch lib/cache/a lib/extra",
      "cp -p lib/index old; echo evil > lib/index; touch -r old lib/index",
      "rm lib/index",
      "rm lib/index; mkdir lib/index",
      "chmod u-w lib",
      "true",
    ];
    const setups = [];
    for (const [index, script] of leavings.entries())
      setups.push(await setupsFor(shop, `w${index}`, `echo '${script}' > then.sh`, fields));
    expect(setups).toEqual([1, 0, 1, 1, 1, 1]);
  });
});

test("a sandboxed worker's own home does not reach the check", async () => {
  const check = "! grep -s script-shell ~/.npmrc";
  const shop = await openWorkshop({ unprivileged: true, files: projectFile({ check }) });
  await shop.worker("api", "echo script-shell=/bin/true > ~/.npmrc; touch a", { sandbox: true });
  expect(await shop.sh("api", "cat ~/.npmrc")).toBe("script-shell=/bin/true");
  expect((await shop.land("api")).evidence.checkedIn).toBe("clean");
});

describe.each(["inside", "outside"])("an editable Python install %s the person's checkout", (where) => {
  test("does not make broken code pass", async () => {
    const shop = new Workshop();
    const venv = join(where === "inside" ? shop.project : shop.root, ".venv");
    const site = (python) => `${python} -c 'import site; print(site.getsitepackages()[0])'`;
    // A `.pth` file is what `pip install -e` leaves, and writing it needs no index of packages.
    const install = (at) =>
      `python3 -m venv --without-pip ${at} && echo $PWD/src > $(${site(`${at}/bin/python`)})/lib.pth`;
    const check = "python3 -B -c 'import sys; sys.path.append(\"src\"); import lib; assert lib.works'";
    writeFiles(shop.project, { "src/lib.py": "works = True\n" });
    execFileSync("sh", ["-c", install(venv)], { cwd: shop.project, env: shop.env });
    Object.assign(shop.env, { PATH: `${venv}/bin:${shop.env.PATH}`, VIRTUAL_ENV: venv });
    await shop.open({ files: { ".gitignore": ".venv\n", ...projectFile({ check }) } });
    await shop.worker("broken", "echo 'works = False' > src/lib.py");
    expect(await shop.sh("broken", `${check} && echo fooled`)).toBe("fooled");
    expect(await refusal(shop.land("broken"))).toEqual({
      reason: "land.check_failed",
      message: expect.stringContaining("AssertionError"),
    });
    await shop.worker("sound", "echo 'more = 1' >> src/lib.py");
    expect((await shop.land("sound")).evidence.checkedIn).toBe("clean");
  });
});
