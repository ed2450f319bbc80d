import { existsSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { refusal } from "../support/daemon.js";
import { initRepository, writeFiles } from "../support/git.js";
import { openWorkshop } from "../support/workshop.js";

const IN_PLACE = { sandbox: true, worktree: false };
const warnings = async (shop) => (await shop.events("here", "warning")).map(({ text }) => text);
const plant = (paths) => `for f in ${paths.join(" ")}; do mkdir -p $(dirname $f); echo planted >> $f; done`;

test("git, nested repositories and every harness's settings are read-only at any depth", async () => {
  const kept = [".claude/settings.json", "tools/hooks/pre-commit", "linked.json", "api/.envrc", "api/web/.mcp.json"];
  const shop = await openWorkshop({ unprivileged: true, files: Object.fromEntries(kept.map((path) => [path, "{}"])) });
  symlinkSync("linked.json", join(shop.project, "opencode.json"));
  initRepository(shop.folder("project/vendor/library"));
  shop.git("config", "core.hooksPath", "tools/hooks");
  kept.push(".git/config", "vendor/library/.git/config");
  await shop.worker("here", "echo work > work.txt", IN_PLACE);
  const before = kept.map((path) => shop.file(path));
  await shop.sh("here", `mv tools api vendor /tmp; mv api away; ${plant(kept)}`);
  expect([shop.file("work.txt"), ...kept.map((path) => shop.file(path))]).toEqual(["work\n", ...before]);
  expect(await warnings(shop)).toEqual([expect.stringContaining("cannot hold")]);
});

test("a file that the person makes or replaces keeps its name, and is read-only from the next turn", async () => {
  const shop = await openWorkshop({ files: { ".mcp.json": "one" } });
  await shop.worker("here", "true", IN_PLACE);
  writeFiles(shop.project, { ".envrc": "mine", saved: "two" });
  renameSync(join(shop.project, "saved"), join(shop.project, ".mcp.json"));
  await shop.sh("here", plant([".envrc", ".mcp.json"]));
  expect([shop.file(".envrc"), shop.file(".mcp.json")]).toEqual(["mine", "two"]);
});

test("what no mount could hold is listed at the turn's end, and no harness outside obeys it until the person has looked", async () => {
  const shop = await openWorkshop({ files: { "linked.json": "{}" } });
  symlinkSync("linked.json", join(shop.project, "opencode.json"));
  await shop.worker(
    "here",
    `rm opencode.json; ${plant(["opencode.json", "web/.mcp.json", ".codex/config.toml"])}`,
    IN_PLACE,
  );
  await expect
    .poll(() => warnings(shop))
    .toContainEqual(expect.stringMatching(/.codex\/config.toml, .*opencode.json, web\/.mcp.json/));
  expect((await refusal(shop.worker("outside", "touch ran", {}))).message).toContain(
    `acpmux trust add ${shop.project}`,
  );
  expect(existsSync(join(shop.project, "ran"))).toBe(false);
  await shop.cli(["trust", "add"], { person: true });
  await shop.worker("outside", "touch ran", {});
  expect(shop.file("ran")).toBe("");
});
