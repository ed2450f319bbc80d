/** Requests and times, as the terminal words them. */

import { decideCommand } from "../protocol/request-text.js";
import type { PendingRequest } from "../protocol/rows.js";

export function requestHeading({ sessionName, kind }: PendingRequest): string {
  return `${sessionName} waits on ${kind === "trust" ? "trust" : kind === "network" ? "a host" : `a ${kind}`}`;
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

export function sizeText(bytes: number): string {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}
