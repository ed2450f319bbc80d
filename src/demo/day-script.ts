/** The demo's second act: the two promises, with the person at hand. */
import type { Script, Stage } from "./stage.js";

async function coordinator(stage: Stage): Promise<void> {
  const { say, tool } = stage;
  const start = (name: string, prompt: string, more = {}) =>
    tool("start_session", { name, prompt, wake: false, ...more });
  const report = async (sessionId: string) => {
    await tool("wait_for_sessions", { sessionIds: [sessionId] });
    await say(`${sessionId} reports: ${(await tool("get_session", { sessionId })).lastReply}`);
  };

  await say("## 1. A worker inherits its parent's level");
  const docs = await start("docs", "Write the README.");
  await say(`I started docs without naming a level. It has: ${docs.levelFrom}.`);
  await report("docs");

  await say("## 2. A wider start is refused");
  const wider = await start("release", "Publish the package.", { policy: "approve-all" });
  await say(`I asked for a worker under approve-all, which is more than I have. acpmux said: ${wider.error?.message}`);

  await say("## 3. A parent answers its worker's question");
  await start("schema", "Design the storage.");
  const [question] = (await tool("wait_for_sessions", { sessionIds: ["schema"] })).sessions?.[0]?.questions ?? [];
  const [item] = question?.items ?? [];
  await say(
    `schema asks "${item?.prompt}" The person has turned answering on, and I know that this runs on one machine.`,
  );
  await tool("answer_question", {
    sessionId: "schema",
    permissionId: question?.permissionId,
    answers: { [item?.id ?? ""]: "SQLite" },
  });
  await report("schema");

  await say("## 4. A permission waits for the person");
  await start("release", "Publish the package.");
  await tool("wait_for_sessions", { sessionIds: ["release"] });
  await say("release wants to run a command. None of my tools can allow that, so I end my turn and leave it to you.");
}

export const DAY: Script = {
  "Ship the notes service: write the docs, pick a database, and publish it.": coordinator,

  async "Write the README."({ permission, say, write }) {
    const text = "# Notes\n\nA small service that keeps notes.\n";
    if (!(await permission({ kind: "edit", title: "Write README.md", path: "README.md", text })))
      return say("I may not write it.");
    write("README.md", text);
    await say("I wrote README.md. The inherited policy approved the edit, so nobody was asked.");
  },

  async "Design the storage."({ question, say }) {
    const options = { Postgres: "A server, for many writers", SQLite: "One file, nothing to run" };
    const answer = await question("Database", "Which database should the notes live in?", options);
    await say(answer ? `The schema is written for ${answer}.` : "I got no answer, so I stopped.");
  },

  async "Publish the package."({ permission, say }) {
    const allowed = await permission({ kind: "execute", title: "npm publish --access public" });
    await say(allowed ? "Published (a script only pretends to)." : "Not published: that was denied.");
  },
};
