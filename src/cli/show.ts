/** Requests and times, as the terminal words them. */

import { decideCommand } from "../protocol/request-text.js";
import type { PendingRequest } from "../protocol/rows.js";

export function requestHeading({ sessionName, kind }: PendingRequest): string {
  return `${sessionName} waits on ${kind === "trust" ? "trust" : `a ${kind}`}`;
}

export function howToDecide(request: PendingRequest): string {
  const { sessionName, permissionId, items } = request;
  const answers = items?.map(({ id }) => ` ${id}=…`).join("") ?? "";
  return `\`${decideCommand(sessionName, request)}${answers}\` or \`acpmux deny ${sessionName} ${permissionId}\``;
}

/** Swedish writes a date the ISO way. */
export function localTime(at: number): string {
  return new Date(at).toLocaleString("sv");
}
