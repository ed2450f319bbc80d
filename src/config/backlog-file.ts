/** Reads a backlog's file, in any of its formats, into tickets. */
import { stripVTControlCharacters } from "node:util";
import { AcpmuxError } from "../protocol/errors.js";
import { assertNotTooMany, type Backlog } from "./backlog-entry.js";
import { readJsonBacklog } from "./backlog-json.js";
import { readMarkdownBacklog } from "./backlog-markdown.js";

export { assertCanBeOrdered } from "./backlog-order.js";

/** Markdown may begin with a bracket too, as a link does. */
const STARTS_AS_JSON = /^\s*(\{|\[\s*([{\]"]|$))/;

export function readBacklog(written: string): Backlog {
  // In what a terminal has printed, a colour code before "##" would hide that ticket.
  const text = stripVTControlCharacters(written);
  const backlog = STARTS_AS_JSON.test(text) ? readJsonBacklog(text) : readMarkdownBacklog(text);
  if (!backlog) {
    throw new AcpmuxError(
      "request.invalid",
      'The backlog has no tickets. Begin each with a line such as "## name: title" or "- [ ] name: title", or give a JSON array of {name, title, body}, with no code fence or comment around it.',
    );
  }
  assertNotTooMany(backlog.tickets, 0);
  return backlog;
}
