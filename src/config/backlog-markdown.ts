/** A backlog in Markdown, whose tickets are either its `##` headings or its tasks. */
import { Lexer, type MarkedToken } from "marked";
import { name as nameSchema } from "../protocol/methods/define.js";
import type { TicketEntry } from "../protocol/tickets.js";
import { type Backlog, refusal, sortOut, ticketEntry } from "./backlog-entry.js";

/** A block at the top level, or one item of a list there. `line` counts from 0. */
interface Block {
  token: MarkedToken;
  line: number;
}

const TASK_BOX = /^[ \t]*(?:[-*+]|\d+[.)])[ \t]+\[[ xX]\]\s*/;
/** The indentation and the mark that begin a line. Text copied from a web page has no-break spaces there. */
const LINE_START = /^[ \t\u00a0]*(?:##\u00a0|[-*+][ \u00a0]\[[ \u00a0xX]\][ \u00a0])?/gm;
const DONE_HEADING = /^\[[xX]\]|^~~.*~~$/;
const NAMED = /^[*`#]*([^\s:*`]+)[*`]*\s?:[*`]*(?:\s+|$)/;
const AFTER = /^\s*(?:[-*+]\s+)?[*_]{0,2}(?:after|depends on|blocked by)[*_]{0,2}\s?:(?:[*_]{1,2}(?=\s))?(.*)$/is;

/** Only blocks are lexed: what is inside a paragraph does not matter here, and costs much more. */
function blocksOf(text: string): Block[] {
  const tokens = new Lexer().blockTokens(text) as MarkedToken[];
  const blocks: Block[] = [];
  let offset = 0;
  let line = 0;
  for (const token of tokens.flatMap((each): MarkedToken[] => (each.type === "list" ? each.items : [each]))) {
    const source = token.raw.trim();
    if (!source) continue;
    // The lexer gives no positions, and its tokens do not always add up to the text.
    const found = text.indexOf(source, offset);
    const start = found < 0 ? text.indexOf(firstLine(source), offset) : found;
    line += lineEnds(text.slice(offset, start));
    blocks.push({ token, line });
    offset = start + (found < 0 ? firstLine(source) : source).length;
    line += lineEnds(text.slice(start, offset));
  }
  return blocks;
}

const firstLine = (text: string) => text.split("\n", 1)[0] ?? "";
const lineEnds = (text: string) => text.split("\n").length - 1;
const placeOf = (block: Block) => `line ${block.line + 1}`;
const joined = (lines: string[]) =>
  lines
    .join("\n")
    .replace(/^\s*\n/, "")
    .trimEnd();

const isHeading = ({ token }: Block) => token.type === "heading" && /^ *##(\s|$)/.test(token.raw);
const isTask = ({ token }: Block) => token.type === "list_item" && TASK_BOX.test(token.raw);

function captionOf({ token }: Block): { name: string | undefined; title: string } {
  const caption =
    token.type === "heading"
      ? token.text.replace(/^\[[ xX]\]\s*|^~~|~~$/g, "")
      : firstLine(token.raw).replace(TASK_BOX, "");
  const [prefix = "", word] = NAMED.exec(caption) ?? [];
  const name = nameSchema.safeParse(word).data;
  return { name, title: name ? caption.slice(prefix.length).trim() || name : caption };
}

/** The lines of a text that may be an `After:` line, which those of code, quotations and HTML may not. */
function proseLines(text: string): number[] {
  return blocksOf(text).flatMap(({ token, line }) => {
    if (token.type === "list_item") return [line];
    if (token.type !== "paragraph" && token.type !== "heading") return [];
    return Array.from({ length: lineEnds(token.raw.trim()) + 1 }, (_, index) => line + index);
  });
}

function ticketOf(block: Block, lines: string[]): TicketEntry {
  const prose = new Set(proseLines(lines.join("\n")));
  const lists = lines.map((line, index) => (prose.has(index) ? AFTER.exec(line)?.[1] : undefined));
  return ticketEntry({
    ...captionOf(block),
    body: joined(lines.filter((_, index) => lists[index] === undefined)),
    after: lists
      .flatMap((list) => list?.split(/[\s,;`]+/) ?? [])
      .map((word) => word.replace(/^#|\.$/g, ""))
      .filter((word) => word !== "" && word !== "and"),
    place: placeOf(block),
  });
}

function fromHeadings(headings: Block[], lines: string[]) {
  return headings.map((heading, index) => ({
    ticket: ticketOf(heading, lines.slice(heading.line + 1, headings[index + 1]?.line)),
    isDone: heading.token.type === "heading" && DONE_HEADING.test(heading.token.text),
  }));
}

/** The lines below a task, without the indentation that the first of them has. */
function textBelow({ token }: Block): string[] {
  const lines = token.raw.split("\n").slice(1);
  const indent = lines.find((line) => line.trim())?.match(/^[ \t]*/)?.[0] ?? "";
  return lines.map((line) => (line.startsWith(indent) ? line.slice(indent.length) : line.trimStart()));
}

/** `blocks` begins with the first task. Headings, rules and comments only arrange the list. */
function fromTasks(blocks: Block[]) {
  return blocks.flatMap((block) => {
    const { token } = block;
    if (token.type === "heading" || token.type === "hr" || token.raw.trimStart().startsWith("<!--")) return [];
    if (!isTask(block)) {
      throw refusal(
        placeOf(block),
        'this text belongs to no ticket. Indent it below its task, make it a task with "- [ ]", or move it above the first task, where every worker gets it.',
      );
    }
    return { ticket: ticketOf(block, textBelow(block)), isDone: token.type === "list_item" && token.checked === true };
  });
}

/** Headings may be sections of a task list, and tasks may be a ticket's checklist. The ones with names are the tickets. */
function ticketsAreHeadings(headings: Block[], tasks: Block[]): boolean {
  const [heading] = headings;
  const [task] = tasks;
  if (!heading || !task) return !task;
  const isNamed = (block: Block) => {
    const { name, title } = captionOf(block);
    // "## Bugs:" is more likely a section.
    return name !== undefined && name !== title;
  };
  if (headings.some(isNamed)) return true;
  if (tasks.some(isNamed)) return false;
  throw refusal(
    placeOf(task),
    `the tickets could be the tasks, such as this one, or the headings, such as the one on ${placeOf(heading)}. Give a ticket a name to show which: "- [ ] name: title" or "## name: title".`,
  );
}

/** A code block that is never closed runs to the end of the file, and would take the later tickets with it. */
function assertCodeIsClosed(last: Block | undefined): void {
  if (last?.token.type !== "code") return;
  const [opening = "", ...lines] = last.token.raw.trim().split("\n");
  const fence = /^(`{3,}|~{3,})/.exec(opening)?.[0];
  if (!fence || lines.at(-1)?.trim().startsWith(fence)) return;
  if (lines.some((line) => line.startsWith("## ") || TASK_BOX.test(line)))
    throw refusal(
      placeOf(last),
      `this code block is never closed, so it hides the tickets below it. End it with ${fence}.`,
    );
}

/** Undefined if the text has neither a heading nor a task. */
export function readMarkdownBacklog(written: string): Backlog | undefined {
  const text = written.replace(LINE_START, (start) => start.replaceAll("\u00a0", " "));
  const blocks = blocksOf(text);
  assertCodeIsClosed(blocks.at(-1));
  const headings = blocks.filter(isHeading);
  const tasks = blocks.filter(isTask);
  const byHeadings = ticketsAreHeadings(headings, tasks);
  const [first] = byHeadings ? headings : tasks;
  if (!first) return undefined;
  const lines = text.split("\n");
  return {
    preamble: joined(lines.slice(0, first.line)),
    ...sortOut(byHeadings ? fromHeadings(headings, lines) : fromTasks(blocks.slice(blocks.indexOf(first)))),
  };
}
