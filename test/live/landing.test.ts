import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { git, initRepository } from "../support/git.js";
import { projectFile } from "../support/workshop.js";
import { startLive } from "./support/live-daemon.js";

test("a Claude lead reads and lands three workers, one of which resolves a conflict first", async () => {
  const live = await startLive();
  initRepository(live.project, {
    "list.txt": "start\n",
    ".gitignore": "deps/\n",
    ...projectFile({ setup: "mkdir deps; touch deps/x", check: "test -f deps/x && ! grep -r '<<<' *.txt" }),
  });
  const lead = await live.lead({ policy: "approve-all" });
  const work = {
    docs: ["claude", "echo docs > docs.txt"],
    api: ["claude", "echo api >> list.txt; git commit -qam api"],
    cli: ["codex", "echo cli >> list.txt"],
  };
  const workers = {};
  for (const [name, [harness, run]] of Object.entries(work)) {
    workers[name] = await live.child(lead, name, { harness, worktree: true });
    await workers[name].calls({
      run,
      input: harness === "codex" ? { sandbox_permissions: "require_escalated", justification: "To edit" } : {},
    });
    await workers[name].does({ text: "Done." });
    await live.inState(name, "idle");
  }
  expect(await lead.uses("get_changes", { sessionId: "cli" })).toMatchObject({
    patch: expect.stringContaining("+cli"),
    conflicts: ["api"],
  });
  for (const sessionId of ["docs", "api"])
    expect(await lead.uses("land_session", { sessionId })).toMatchObject({ files: 1, target: "main" });

  const { error } = await lead.uses("land_session", { sessionId: "cli" });
  expect(error.reason).toBe("land.conflict");
  await lead.uses("send_message", { sessionId: "cli", text: error.message });
  const run = `git commit -qam cli; ${/git merge \w+/.exec(error.message)[0]}; printf 'start\\napi\\ncli\\n' > list.txt; git commit -qam merged`;
  expect(
    await workers.cli.calls({ run, input: { sandbox_permissions: "require_escalated", justification: "To merge" } }),
  ).toContain("CONFLICT");
  await workers.cli.does({ text: "Resolved." });
  await live.inState("cli", "idle");
  expect(await lead.uses("land_session", { sessionId: "cli" })).toMatchObject({
    check: expect.stringContaining("deps/x"),
  });

  expect(readFileSync(join(live.project, "list.txt"), "utf8")).toBe("start\napi\ncli\n");
  expect([
    git(live.project, "branch"),
    git(live.project, "status", "--porcelain"),
    git(live.project, "worktree", "list").split("\n").length,
  ]).toEqual(["* main", "", 1]);
});
