/** The demo's first act: a team that is left alone. */
import { existsSync } from "node:fs";
import { RequestError } from "@agentclientprotocol/sdk";
import type { Script, Stage } from "./stage.js";

async function lead({ say, tool, spend }: Stage): Promise<void> {
  const worktree = existsSync(".git");
  const start = (name: string, prompt: string, more = {}) =>
    tool("start_session", { name, prompt, worktree, wake: false, ...more });
  const report = async (sessionId: string) => {
    await tool("wait_for_sessions", { sessionIds: [sessionId] });
    await say(`${sessionId} reports: ${(await tool("get_session", { sessionId })).lastReply}`);
  };
  const land = async (sessionId: string) => {
    const { error } = await tool("land_session", { sessionId });
    await say(
      error
        ? `acpmux did not land ${sessionId}: ${error.message}`
        : `${sessionId} passed the project's check, and is on my branch.`,
    );
    return !error;
  };
  await spend(0.3);
  await say("## 22:00. The lead starts three workers");
  await start("search", "Add search.");
  await start("export", "Add export.");
  await start("flaky", "Fix the flaky test.", { budget: { usd: 1 } });
  await report("search");
  await report("export");
  await tool("wait_for_sessions", { sessionIds: ["flaky"] });
  await say("flaky got nowhere, and its budget of $1 paused it. Only you can raise that.");
  if (worktree) {
    await say("## 02:00. It lands only what passes the check");
    await land("search");
    if (!(await land("export"))) {
      await tool("send_message", { sessionId: "export", text: "Finish the TODO." });
      await report("export");
      await land("export");
    }
  }
  await say("Search and export are done. The flaky test is not.");
}

export const NIGHT: Script = {
  "Add search and export, and fix the flaky test.": lead,
  async "Add search."({ say, spend, write }) {
    await spend(0.6);
    write("search.js", "export const search = (notes, word) => notes.filter((note) => note.includes(word));\n");
    const reach = existsSync(process.env.DEMO_SECRET ?? "")
      ? "With no sandbox, I can see it"
      : "In here it does not exist";
    await say(`I wrote search.js. I also looked for a key in your home. ${reach}.`);
  },
  "Add export.": () => Promise.reject(RequestError.internalError(undefined, "429 rate limit reached, try again in 1s")),
  async "Go on from where you were."({ say, spend, write }) {
    await spend(0.4);
    write("export.js", "// TODO\n");
    await say("A rate limit stopped me, and acpmux told me when it was over. I wrote export.js.");
  },
  async "Finish the TODO."({ say, spend, write }) {
    await spend(0.2);
    write("export.js", "export const toJson = (notes) => JSON.stringify(notes);\n");
    await say("I finished it.");
  },
  async "Fix the flaky test."({ spend }) {
    while (await spend(0.25));
  },
};
