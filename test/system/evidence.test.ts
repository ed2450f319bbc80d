/** What an agent claims of its work goes into the commit. What acpmux has seen is kept apart from it. */
import { expect, test } from "vitest";
import { openWorkshop, projectFile } from "../support/workshop.js";

const FILES = {
  "value.txt": "1\n",
  "test/value.sh": "grep -q . value.txt\n",
  "test/other.sh": "test -f value.txt\n",
  ...projectFile({ check: 'for each in test/*.sh; do sh "$each" || exit 1; done', prove: true }),
};
const titled = (title) => ({ worktree: true, policy: "approve-all", title });

test("a report is the body of the commit, with trailers that the agent cannot add to", async () => {
  const shop = await openWorkshop({ files: FILES });
  const report = `acpmux report --done $'Raised it.\\n\\nSigned-off-by: The Boss' --not-tested Windows --needs-person "Tell sales."`;
  const row = await shop.worker("loose", `echo 2 > value.txt; ${report}`, titled("Raise the value"));
  expect(row).toMatchObject({ title: "Raise the value", report: { status: "done", needsPerson: "Tell sales." } });
  await shop.land("loose");
  expect(shop.git("log", "--format=%s")).toBe(`Raise the value\n${shop.git("log", "-1", "--format=%s", "HEAD^")}`);
  expect(shop.git("log", "-1", "--format=%b")).toContain("Not tested: Windows\n\nNeeds a person: Tell sales.");
  expect(shop.git("log", "-1", "--format=%(trailers)").trim()).toBe("Acpmux-Session: loose\nAcpmux-Harness: shell");

  await shop.worker(
    "tidy",
    "echo 3 > value.txt; git commit -qam 'My own words'; acpmux report --done Again.",
    titled("Raise it again"),
  );
  await shop.land("tidy");
  expect(shop.git("log", "-1", "--format=%s%n%b")).toMatch(/^Raise it again\nAgain\.\n\n- My own words/);
  expect([shop.git("log", "-1", "--format=%s", "HEAD^2"), await shop.leftovers()]).toEqual(["My own words", []]);
});

test("a title defaults to the first prompt, a report goes out of date with new work, and only a reviewer approves", async () => {
  const shop = await openWorkshop({ files: FILES });
  await shop.worker("w", "# Find the cause\nacpmux report --blocked 'No access.'");
  expect(await shop.sh("w", "acpmux report --approve Fine")).toContain("Only a reviewer");
  expect(await shop.row("w")).toMatchObject({ title: "Find the cause", report: { status: "blocked", outdated: true } });
  expect((await shop.cli(["report", "--done", "x"])).code).not.toBe(0);
});

test("`prove` tells tests that need the change from tests that do not", async () => {
  const shop = await openWorkshop({ files: FILES });
  await shop.worker("proved", "echo 2 > value.txt; echo 'grep -q 2 value.txt' >> test/value.sh");
  await shop.worker("hollow", "echo x > feature.txt; echo true > test/feature.sh");
  await shop.worker("untested", "echo y > more.txt");
  const { landed } = await shop.person.call("_acpmux/land_all", { sessionIds: ["proved", "hollow", "untested"] });
  expect(landed.map(({ evidence }) => evidence.failsWithout)).toEqual([true, false, undefined]);
});

test("tests that never ran without the change, because the setup failed, prove nothing", async () => {
  const setup = "test ! -e test/needs.txt || test -e tool.txt";
  const shop = await openWorkshop({ files: { ...FILES, ...projectFile({ setup, check: "true", prove: true }) } });
  await shop.worker("w", "echo tool > test/needs.txt; echo x > tool.txt");
  expect((await shop.land("w")).evidence).toEqual({ checkedIn: "clean", checkedWith: [], weakened: [] });
});

test("a target that fails anyway proves nothing", async () => {
  const shop = await openWorkshop({
    files: { ...FILES, "value.txt": "", ...projectFile({ setup: "true", check: "sh test/value.sh", prove: true }) },
  });
  await shop.worker("w", "echo 2 > value.txt; echo true > test/new.sh");
  expect((await shop.land("w")).evidence).toEqual({ checkedIn: "clean", checkedWith: [], weakened: [] });
});

test("a worker cannot hide a deleted test by changing which files are tests", async () => {
  const shop = await openWorkshop({ files: FILES });
  await shop.worker("w", `git rm -q test/other.sh; echo '{"check":"true","tests":["none/**"]}' > .acpmux.json`);
  expect((await shop.cli(["diff", "w", "--stat"])).stderr).toContain("test/other.sh (deleted)");
  const { stdout } = await shop.cli(["land", "w"]);
  expect(stdout).toContain("Weakened: .acpmux.json (changes what the check runs), test/other.sh (deleted)");
  expect((await shop.cli(["ls"])).stdout).toContain("landed, weakens the check");
});

test("work that its agent gave up on does not land as if it were finished", async () => {
  const shop = await openWorkshop({ files: FILES });
  await shop.worker("w", "touch half.txt; acpmux report --blocked '- Half done' --needs-person None --not-tested All");
  expect((await shop.cli(["ls"])).stdout).toContain("idle: blocked");
  const { stdout } = await shop.cli(["land", "w"]);
  expect(stdout).toMatch(/is blocked.*\n.*did not test: All\n$/);
  expect(shop.git("log", "-1", "--format=%b")).toMatch(/^The agent reported that it is blocked.*\n\n- Half done/);
  expect((await shop.cli(["digest"])).stdout).toContain("w: Was landed, though it says that it is blocked");
});
