import { expect, test } from "vitest";
import { refusal } from "../support/daemon.js";
import { git, initRepository } from "../support/git.js";
import { projectFile } from "../support/workshop.js";
import { startLive } from "./support/live-daemon.js";

test("a Codex reviewer runs a Claude worker's code and rejects it, and the mended work lands red-then-green", async () => {
  const live = await startLive({ sandboxed: true, unprivileged: ["claude", "codex"] });
  initRepository(live.project, {
    "abs.sh": "exit 1\n",
    "test/none.sh": "true\n",
    ...projectFile({ check: 'for each in test/*.sh; do sh "$each" || exit 1; done', prove: true }),
  });
  live.handOver();
  const worker = await live.lead({ sandbox: true, review: "codex", title: "Print the absolute value" });
  const reviewer = live.model.role("reviewer");
  // The diff comes last in a reviewer's prompt, so a tag in it gives that conversation to the reviewer's role.
  const write = (code, input) =>
    worker.calls({
      run: `echo '${code}' > abs.sh; echo 'test $(sh abs.sh ${input}) = 3 # ${reviewer.tag}' > test/abs.sh`,
    });
  const report = async (role, status, summary) => {
    expect(await role.uses("report", { status, summary })).toEqual({ status });
    await role.does({ text: "Reported." });
  };

  await write("echo $1", "3");
  await report(worker, "done", "It prints its argument.");
  await live.inState("lead", "idle");
  const rejected = refusal(live.person.call("_acpmux/land", { sessionId: "lead" }));
  expect(await reviewer.calls({ run: "sh abs.sh -3" })).toContain("-3");
  await report(reviewer, "reject", "abs.sh -3 prints -3.");
  expect((await rejected).reason).toBe("land.rejected");
  expect(git(live.project, "show", "main:abs.sh")).toBe("exit 1");

  const { format, body } = await worker.request();
  expect(JSON.stringify(format.prompts(body).at(-1))).toContain("abs.sh -3 prints -3.");
  await write("echo $1 | tr -d -", "-3");
  await report(worker, "done", "It drops the sign.");
  await live.inState("lead", "idle");
  const landing = live.person.call("_acpmux/land", { sessionId: "lead" });
  expect(await reviewer.calls({ run: 'echo "gives $(sh abs.sh -3)"' })).toContain("gives 3");
  await report(reviewer, "approve", "abs.sh -3 prints 3.");

  expect((await landing).evidence).toMatchObject({
    checkedIn: "clean",
    failsWithout: true,
    weakened: [],
    review: { harness: "codex", status: "approve", commit: git(live.project, "rev-parse", "main") },
  });
  expect(git(live.project, "log", "-1", "--format=%B")).toMatch(
    /^Print the absolute value\n\nIt drops the sign\.\n\nAcpmux-Session: lead\nAcpmux-Harness: claude\nAcpmux-Model: \S+/,
  );
  const { treeUsage, usage } = await live.row("lead");
  expect([treeUsage.outputTokens > usage.outputTokens, await live.pending()]).toEqual([true, []]);
});
