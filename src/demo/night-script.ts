/** The demo's first act: the tickets of a backlog that is left alone, and their reviewer. */
import { existsSync, readFileSync } from "node:fs";
import { RequestError } from "@agentclientprotocol/sdk";
import type { Script, Stage } from "./stage.js";

const FINDING = "A search for milk misses Milk.";
const searchFor = (test: string) => `export const search = (notes, word) => notes.filter((note) => ${test});\n`;

async function report({ tool }: Stage, status: string, summary: string): Promise<void> {
  await tool("report", { status, summary });
}

/** The reviewer comes first, since its brief quotes the ticket. */
export const NIGHT: Script = {
  async "Review another agent's work"(stage) {
    await stage.spend(0.1);
    const mindsCase = existsSync("search.js") && !readFileSync("search.js", "utf8").includes("toLowerCase");
    await (mindsCase ? report(stage, "reject", FINDING) : report(stage, "approve", "It does what the ticket asks."));
  },

  async "Search the notes"(stage) {
    await stage.spend(0.6);
    stage.write("search.js", searchFor("note.includes(word)"));
    const reach = existsSync(process.env.DEMO_SECRET ?? "")
      ? "With no sandbox, I can see it"
      : "In here it does not exist";
    await stage.say(`I looked for a key in your home. ${reach}.`);
    await report(stage, "done", "I wrote search.js.");
  },
  async [FINDING](stage) {
    await stage.spend(0.2);
    stage.write("search.js", searchFor("note.toLowerCase().includes(word.toLowerCase())"));
    await report(stage, "done", "Search finds a word in any case.");
  },

  "Export the notes": () =>
    Promise.reject(RequestError.internalError(undefined, "429 rate limit reached, try again in 1s")),
  async "Go on from where you were."(stage) {
    await stage.spend(0.4);
    stage.write("export.js", "// TODO\n");
    await report(stage, "done", "I wrote export.js.");
  },
  async "export.js:// TODO"(stage) {
    await stage.spend(0.2);
    stage.write("export.js", "export const toJson = (notes) => JSON.stringify(notes);\n");
    await report(stage, "done", "Export gives the notes as JSON.");
  },

  async "Mail the export"(stage) {
    await stage.spend(0.1);
    const found = existsSync("export.js") ? "export.js is here" : "export.js is missing";
    await report(stage, "blocked", `${found}, but only you know which mail server to use.`);
  },

  async "Fix the flaky test"({ spend }) {
    while (await spend(0.25));
  },
};
