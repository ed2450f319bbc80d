import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { initRepository } from "../support/git.js";
import { escalation } from "./behaviours/support.js";
import { startLive } from "./support/live-daemon.js";

test.each([
  ["in its folder", ["--policy", "approve-all"], { status: 400, message: "Your credit balance is too low" }],
  // Only the meter learns how long this one lasts.
  ["in a sandbox", ["--sandbox"], { status: 429, headers: { "retry-after": "7200" } }],
])("Claude runs out of quota %s, and Codex finishes its turn", { timeout: 300_000 }, async (_where, flags, refusal) => {
  const sandboxed = flags.includes("--sandbox");
  const live = await startLive(sandboxed ? { sandboxed, unprivileged: ["claude", "codex"] } : {});
  initRepository(live.project, { "README.md": "A project\n" });
  live.handOver();
  const role = live.model.role("api");
  const started = await live.cli(["new", "-d", "-n", "api", "-m", "claude", "--fallback", "codex", ...flags, role.tag]);
  expect(started.code).toBe(0);
  await role.calls({ run: "echo claude > work.txt" });

  role.always(({ body }) => {
    if (body.url.includes("messages")) return refusal;
    if (JSON.stringify(body).includes("echo codex")) return { text: "Finished." };
    // Claude was in its asking mode outside a sandbox, so Codex has to ask before it writes.
    return { run: "echo codex >> work.txt", input: sandboxed ? {} : escalation("codex") };
  });
  const row = await live.inState("api", "idle");
  expect(JSON.stringify(role.requests.at(-1).body)).toContain("You are taking over a conversation");
  expect(readFileSync(join(row.cwd, "work.txt"), "utf8")).toBe("claude\ncodex\n");
  expect((await live.cli(["ls"])).stdout).toContain("codex");
  expect((await live.cli(["digest"])).stdout).toContain("Fell back from claude to codex at");
});
