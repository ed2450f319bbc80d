import { expect, test } from "vitest";
import { openDashboard, openSession } from "../browser/support/browser.js";
import { initRepository } from "../support/git.js";
import { startLive } from "./support/live-daemon.js";

test.each(["claude", "codex"])(
  "%s forgets the turns that are rewound, until that is undone",
  { timeout: 300_000 },
  async (harness) => {
    const live = await startLive();
    initRepository(live.project);
    const lead = await live.lead({ harness, worktree: true });
    await lead.does({ text: "The word is zebra." });
    await live.inState("lead", "idle");
    lead.always({ text: "The word is now walrus." });
    await live.cli(["send", "lead", "Think of a pelican."]);
    const sentFor = async (name, prompt) => {
      await live.cli(["send", name, prompt]);
      const body = JSON.stringify(lead.requests.at(-1).body);
      expect(body).toContain(prompt);
      return body;
    };
    const { usage, nativeSessionId } = await live.row("lead");

    expect((await live.cli(["session", "rewind", "lead", "--to", "1"])).code).toBe(0);
    expect((await live.row("lead")).usage).toEqual(usage);
    lead.always({ text: "Noted." });
    const rewound = await sentFor("lead", "Which word?");
    expect(rewound).toContain("zebra");
    expect(rewound).not.toMatch(/walrus|pelican/);
    expect((await live.row("lead")).usage.totalTokens).toBeGreaterThan(usage.totalTokens);

    await live.cli(["session", "fork", "lead", "-n", "other", "-d", "--cwd", live.project]);
    const forked = await sentFor("other", "And the fork?");
    expect(forked).toContain("Which word?");
    expect(forked).not.toMatch(/walrus|pelican/);

    await live.cli(["session", "rewind", "lead", "--undo"]);
    const undone = await sentFor("lead", "And now?");
    expect(undone).toMatch(/zebra.*pelican.*walrus/s);
    expect(undone).not.toContain("Which word?");
    expect(await live.row("lead")).toMatchObject({ nativeSessionId });

    const page = await openDashboard(live);
    await openSession(page, live, "lead");
    await page.getByText("Files and conversation rewound to the end of turn 1").waitFor();
  },
);
