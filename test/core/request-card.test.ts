import { expect, test } from "vitest";
import { cardOf } from "../../src/transcript/request-card.js";
import { ALWAYS, ONCE } from "../support/puppet.js";
import { startRig } from "../support/rig.js";

const card = (fields) => cardOf({ kind: "permission", title: "A tool", ...fields });
const typesOf = (fields) => card(fields).details.map(({ type }) => type);
const said = (text) => [{ type: "content", content: { type: "text", text } }];

test("a command comes with its folder, the agent's description, and a title that says something else", () => {
  expect(card({ command: "make", cwd: "/app", toolCall: { content: said("Builds it") }, note: "Why" }).details).toEqual(
    [
      { type: "title", text: "A tool" },
      { type: "command", text: "make" },
      { type: "output", text: "Builds it" },
      { type: "folder", text: "/app" },
      { type: "note", text: "Why" },
    ],
  );
  expect(typesOf({ title: "make", command: "make" })).toEqual(["command"]);
});

test("paths and input are shown unless a command or a diff explains the call", () => {
  const toolCall = { locations: [{ path: "/a" }], rawInput: { depth: 2 } };
  const content = [{ type: "diff", path: "/a", oldText: "old\n", newText: "new\n" }];
  expect(typesOf({ toolCall })).toEqual(["title", "paths", "input"]);
  expect(typesOf({ toolCall, command: "" })).toEqual(["title", "paths", "input"]);
  expect(typesOf({ toolCall, command: "ls" })).toEqual(["title", "command"]);
  expect(card({ toolCall: { ...toolCall, content } }).details.slice(1)).toEqual([
    { type: "diff", path: "/a", lines: ["-old", "+new"] },
  ]);
});

test("a plan or a question is shown once, and hides no path that its tool call touches", () => {
  const toolCall = { locations: [{ path: "/a" }], rawInput: { plan: "# Do" }, content: said("# Do") };
  expect(typesOf({ kind: "plan", plan: "# Do", toolCall })).toEqual(["title", "paths", "plan"]);
  expect(typesOf({ kind: "question", items: [], toolCall })).toEqual(["paths"]);
  expect(typesOf({ kind: "question" })).toEqual(["title"]);
});

test("invisible characters are spelt out, and only a web address is a link", () => {
  const text = "a\u202eb";
  const toolCall = { locations: [{ path: text }], rawInput: { text }, content: said(text) };
  const shown = JSON.stringify([
    card({ title: text, cwd: text, url: text, toolCall, options: [{ ...ALWAYS, name: text }] }),
    card({ command: text }),
  ]);
  expect(shown).not.toContain("\u202e");
  expect(shown.match(/u\{202e\}/g)).toHaveLength(8);
  const hrefOf = (url) => card({ url }).details.at(-1).href;
  expect([hrefOf("https://example.com/"), hrefOf("javascript:void 0")]).toEqual(["https://example.com/", undefined]);
});

test("an option's effect is in acpmux's words, whatever the agent calls it", () => {
  const options = [
    { optionId: "lift", name: "No", kind: "allow_once", switchesTo: "yolo", lifts: true },
    { optionId: "once", name: "No", kind: "allow_once" },
    { optionId: "no", name: "Yes", kind: "reject_once" },
    { optionId: "never", name: "Yes", kind: "reject_always" },
  ];
  expect(card({ options }).options).toMatchObject([
    { role: "other", effect: "lifts the session to mode yolo", allows: true, lasts: true },
    { role: "usual", effect: "allows once", allows: true, lasts: false },
    { role: "deny", effect: "denies", allows: false, lasts: false },
    { role: "other", effect: "lasts", allows: false, lasts: true },
  ]);
});

test("an item says all that it accepts", () => {
  const options = [{ id: "o1", label: "SQLite" }];
  const item = { options, multiSelect: true, allowsOther: true, optional: true, hint: "a name", default: ["o1"] };
  expect(card({ items: [item] }).items[0].notes).toEqual([
    "choose any",
    "or free text",
    "optional",
    "a name",
    "default SQLite",
  ]);
});

test("`pending` prints the whole card", async () => {
  const rig = await startRig();
  const agent = await rig.start("api");
  const toolCall = { kind: "execute", title: "Tidy up", rawInput: { command: "make\u200b" }, content: said("$ ls") };
  void agent.permission(toolCall, [...ONCE, ALWAYS]);
  void agent.question();
  await agent.sync();
  const { stdout } = await rig.cli(["pending"]);
  for (const text of ["Tidy up", "$ make\\u{200b}", "| $ ls", "Always (lasts)", "Topic: Which DB? (or free text)"])
    expect(stdout).toContain(text);
});
