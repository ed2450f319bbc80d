import { join } from "node:path";
import { expect, test } from "vitest";
import { git, initRepository } from "../support/git.js";
import { startLive } from "./support/live-daemon.js";

test.each(["claude", "codex", "gemini", "opencode"])(
  "%s works in a sandbox with no request to the person, over a crash of itself and of the daemon",
  async (harness) => {
    const live = await startLive({ sandboxed: true, unprivileged: [harness] });
    initRepository(live.project, {
      "sum.test.js": "require('assert').ok(require('fs').existsSync('made.txt')); console.log('tests pass')",
    });
    live.handOver();
    const lead = await live.lead({ harness, sandbox: true });
    expect(JSON.stringify((await lead.request()).body)).toContain("You run in a sandbox");
    const { cwd, worktree, modeRank } = await live.row("lead");
    expect(modeRank).toBe("full");
    const edits = {
      claude: ["Write", "file_path"],
      gemini: ["write_file", "file_path"],
      opencode: ["write", "filePath"],
    }[harness];
    await lead.calls(
      edits
        ? { tool: edits[0], input: { [edits[1]]: join(cwd, "made.txt"), content: "made\n" } }
        : { write: "made.txt" },
    );
    expect(await lead.calls({ run: "node sum.test.js && git add -A && git commit -qm made && hostname" })).toMatch(
      /tests pass\s+sandbox/,
    );

    const child = await live.child(lead, "child");
    expect(await child.calls({ run: "hostname" })).toContain("sandbox");
    await child.does({ text: "child done" });
    await live.inState("child", "idle");

    const { response } = await lead.request();
    await live.kill();
    expect(response.destroyed).toBe(false);
    await lead.does({ text: "said while the daemon was away" });
    await live.launch();
    await live.inState("lead", "idle");
    expect((await live.person.call("_acpmux/last", { sessionId: "lead" })).text).toContain("while the daemon was away");

    await live.killAgent("lead");
    await live.person.call("_acpmux/send", { sessionId: "lead", prompt: "Go on." });
    expect((await lead.uses("list_sessions")).sessions).toMatchObject([{ name: "child" }]);
    expect((await live.events("lead", "agent_started")).at(-1).how).toMatch(/resume|load/);
    expect(git(live.project, "show", `${worktree.branch}:made.txt`)).toBe("made");
    expect(
      [...(await live.events("lead", "permission_decision")), ...(await live.pending())].filter(
        ({ by }) => by !== "policy",
      ),
    ).toEqual([]);
  },
);
