import { lexer, type MarkedToken, type Token, type Tokens } from "marked";
import wrapAnsi from "wrap-ansi";
import { tokensOfCode } from "../../transcript/grammars.js";
import type { Style } from "../output.js";
import { indent, out, widthOf } from "../output.js";

const CODE_STYLES: Record<string, Style> = {
  "hljs-keyword": "magenta",
  "hljs-string": "green",
  "hljs-number": "yellow",
  "hljs-title": "cyan",
  "hljs-comment": "dim",
};

/** Markdown for a terminal of that width. The text must be plain already. */
export function renderMarkdown(text: string, columns: number): string {
  try {
    return blocks(lexer(text), columns);
  } catch {
    // Text that nests deeply enough overflows the parser's stack.
    return text;
  }
}

function blocks(tokens: Token[], columns: number): string {
  return tokens
    .map((token) => block(token as MarkedToken, columns))
    .filter(Boolean)
    .join("\n\n");
}

function block(token: MarkedToken, columns: number): string {
  const wrap = (text: string) => wrapAnsi(text, Math.max(10, columns), { hard: true });
  switch (token.type) {
    case "heading":
      return wrap(out.paint("bold", inline(token.tokens)));
    case "paragraph":
    case "text":
      return wrap(inline(token.tokens ?? [token]));
    case "code":
      return indent(
        tokensOfCode(token.text, token.lang ?? "")
          .map(({ text, kind = "" }) => out.paint(CODE_STYLES[kind], text))
          .join(""),
      );
    case "blockquote":
      return indent(blocks(token.tokens, columns - 2), out.paint("dim", "│ "));
    case "list":
      return token.items
        .map((item, index) => listItem(item, token.ordered ? `${Number(token.start) + index}. ` : "• ", columns))
        .join("\n");
    case "table":
      return table(token, columns);
    default:
      return token.raw.trim();
  }
}

function listItem({ tokens, task, checked }: Tokens.ListItem, bullet: string, columns: number): string {
  const mark = task ? `${bullet}[${checked ? "x" : " "}] ` : bullet;
  const body = blocks(
    tokens.filter(({ type }) => type !== "checkbox"),
    columns - mark.length,
  ).replaceAll("\n\n", "\n");
  return mark + indent(body, " ".repeat(mark.length)).slice(mark.length);
}

function inline(tokens: Token[]): string {
  const render = (token: MarkedToken): string => {
    if (token.type === "strong" || token.type === "em")
      return out.paint(token.type === "em" ? "italic" : "bold", inline(token.tokens));
    if (token.type === "codespan") return out.paint("cyan", token.text);
    if (token.type === "link") return token.text === token.href ? token.raw : `${inline(token.tokens)} (${token.href})`;
    return token.type === "escape" ? token.text : token.raw;
  };
  return tokens.map((token) => render(token as MarkedToken)).join("");
}

/** A table that is too wide becomes a list, so that no word is broken. */
function table({ header, rows }: Tokens.Table, columns: number): string {
  const [titles = [], ...body] = [header, ...rows].map((cells) => cells.map(({ tokens }) => inline(tokens)));
  const widths = titles.map((title, column) =>
    Math.max(widthOf(title), ...body.map((cells) => widthOf(cells[column] ?? ""))),
  );
  if (widths.reduce((sum, width) => sum + width + 2, 0) > columns)
    return body
      .map((cells) =>
        cells.map((cell, column) => wrapAnsi(`${out.paint("bold", `${titles[column]}:`)} ${cell}`, columns)).join("\n"),
      )
      .join("\n\n");
  const line = (cells: string[]) =>
    cells
      .map((cell, column) => cell + " ".repeat((widths[column] ?? 0) - widthOf(cell)))
      .join("  ")
      .trimEnd();
  return [out.paint("bold", line(titles)), ...body.map(line)].join("\n");
}
