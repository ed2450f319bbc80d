/** A backlog's file, as people and trackers write it. */
import { expect, test } from "vitest";
import { assertCanBeOrdered, readBacklog } from "../../src/config/backlog-file.js";

function read(text: string, known: Record<string, string[]> = {}) {
  const backlog = readBacklog(text);
  assertCanBeOrdered(backlog.tickets, new Map(Object.entries(known)));
  return backlog;
}

const CODE = "```\n## no: ticket\n- [ ] nor: this\nAfter: nothing\n```";

test("headings are tickets, and code is only text", () => {
  expect(
    read(`Use tabs.\n\n## lexer: Keep positions\n## parser: Commas\nAfter: lexer\n\n${CODE}\n- [ ] test\n`),
  ).toEqual({
    preamble: "Use tabs.",
    tickets: [
      { name: "lexer", title: "Keep positions", body: "", after: [], place: "line 3" },
      { name: "parser", title: "Commas", body: `${CODE}\n- [ ] test`, after: ["lexer"], place: "line 4" },
    ],
  });
});

test("tasks are tickets, and a ticked one is done", () => {
  const below = `After: old, a\n\n${CODE}`.replace(/^(?=.)/gm, "  ");
  expect(read(`- [x] old: Done\n- [ ] a: One\n\n## Later\n\n- [ ] b: Two\n${below}\n`).tickets).toEqual([
    { name: "a", title: "One", body: "", after: [], place: "line 2" },
    { name: "b", title: "Two", body: CODE, after: ["a"], place: "line 6" },
  ]);
});

test("a tracker's JSON gives numbers for names, and its bodies mean nothing", () => {
  const issues = [
    { number: 12, id: "I_x=", title: "One", body: null },
    { number: 13, title: "Two", body: "After: 99", after: [12] },
  ];
  expect(read(JSON.stringify(issues)).tickets).toEqual([
    { name: "12", title: "One", body: "", after: [], place: "item 1" },
    { name: "13", title: "Two", body: "After: 99", after: ["12"], place: "item 2" },
  ]);
  expect(read("[]\n").tickets).toEqual([]);
});

test("any title gives a name, and a long one is kept in the body", () => {
  const long = "word ".repeat(100).trim();
  const { tickets } = read(`## Fix the café: it crashes\n## 修复解析器\n## 修复词法\n## ${long}\nMore.`);
  expect(tickets.map(({ name }) => name).join(" ")).toMatch(
    /^fix-the-cafe-it-crashes ticket-\w{8} ticket-\w{8} word-[\w-]{1,35}$/,
  );
  expect(tickets[3]?.title).toHaveLength(300);
  expect(tickets[3]?.body).toBe(`${long}\n\nMore.`);
});

test.each([
  ["## a: A\n## b: B\nAfter: c\n## c: C\nAfter: b", /line 2: .*cycle.*b after c after b/],
  ["## lexer: A\n## b: B\nAfter: lexr", /line 2: .*"lexr".*Did you mean "lexer"/],
  ["- [ ] a: A\n- [ ] a: B", /line 2: .*repeated from line 1/],
  ["- [ ] a: A\n\nStray words.", /line 3: .*belongs to no ticket/],
  ["## Bugs\n- [ ] Fix it", /line 2: .*could be the tasks/],
  ["## a: A\n```\ncode\n## b: B", /line 2: .*never closed/],
  ["Only words.", /no tickets/],
  ['[{"title": "A"}, {"name": "a b", "title": "B"}]', /item 2: name: use 1 to 64/],
  ['[{"title": "A"', /not a JSON array/],
])("%j is refused", (text, message) => {
  expect(() => read(text)).toThrow(message);
});

test.each(["## a: A\n##~b:~B\nAfter:~a", "## Bugs:\n- [ ] a: A\n-~[~]~b:~B\n~~After:~a"])(
  "no-break spaces hide no ticket in %j",
  (text) => {
    expect(read(text.replaceAll("~", "\u00a0")).tickets).toMatchObject([{ name: "a" }, { name: "b", after: ["a"] }]);
  },
);

test("the team's tickets count, and the file's replace them", () => {
  expect(() => read("## a: A\nAfter: b", { a: [], b: ["a"] })).toThrow("a after b after a");
  expect(read("## a: A\nAfter: b\n## b: B", { a: [], b: ["a"] }).tickets).toHaveLength(2);
});

test("a chain may be as long as the limit, and no longer", () => {
  const chain = Array.from({ length: 5000 }, (_, n) => `## t${n}: T\n${n < 4999 ? `After: t${n + 1}` : ""}\n`).join("");
  const { tickets } = read(chain);
  expect(() => assertCanBeOrdered(tickets, new Map([["other", []]]))).toThrow(/line 9999: .*at most 5000/);
});

test("a heading that is ticked or struck out, and a closed issue, are done", () => {
  const text = "## [x] old: Done\n## ~~gone: Too~~\n## #12: Fix it\n## next: Go on\nDepends on: #12, old\n";
  expect(readBacklog(text)).toMatchObject({ ticked: ["old", "gone"], tickets: [{ name: "12" }, { after: ["12"] }] });
  expect(readBacklog('[{"number": 3, "title": "Fix it", "state": "CLOSED"}]')).toMatchObject({
    tickets: [],
    ticked: ["3"],
  });
});

test("colour codes hide no ticket, a title has no NUL, and fenced JSON is told why it has no tickets", () => {
  const titles = (text: string) => read(text).tickets.map(({ title }) => title);
  expect(titles("\x1b[32m## a: One\x1b[0m\n## b: Two")).toEqual(["One", "Two"]);
  expect(titles('\x1b[1;39m[{"title": "One\\u0000"}]\x1b[0m')).toEqual(["One"]);
  expect(() => read('```json\n[{"title": "One"}]\n```')).toThrow("no code fence or comment");
});
