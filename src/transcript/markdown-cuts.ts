/** Where a long reply can be cut, so that each part is Markdown by itself. */

/** The line that opened the code block that the text ends in, if it ends in one. */
export function openFence(text: string): string | undefined {
  let open: { line: string; marks: string } | undefined;
  for (const [line, marks = "", rest = ""] of text.matchAll(/^ *(`{3,}|~{3,})([^`\n]*)$/gm)) {
    if (!open) open = { line, marks };
    else if (marks.startsWith(open.marks) && !rest.trim()) open = undefined;
  }
  return open?.line;
}

/** Cuts at the last empty line outside code, or past `most` at the last line break. Code that is cut is opened again. */
export function cutMarkdown(text: string, most: number): [done: string, rest: string] {
  const paragraphEnd = text.lastIndexOf("\n\n") + 2;
  if (paragraphEnd > 1 && !openFence(text.slice(0, paragraphEnd)))
    return [text.slice(0, paragraphEnd), text.slice(paragraphEnd)];
  if (text.length <= most) return ["", text];
  const lineEnd = text.lastIndexOf("\n", most) + 1;
  const end = lineEnd > most / 2 ? lineEnd : most;
  const fence = openFence(text.slice(0, end));
  return [text.slice(0, end), `${fence ? `${fence.slice(0, 40)}\n` : ""}${text.slice(end)}`];
}
