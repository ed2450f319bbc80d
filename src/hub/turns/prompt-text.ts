export const FROM_THE_DAEMON = "[acpmux] An automatic notice from the acpmux daemon, not from the user.";

/** What an agent is really sent. The person's words go as they are. Anyone else's are only text. */

import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { AcpAgent } from "../../harness/acp-agent.js";
import { textAt } from "../../protocol/json.js";
import type { SentPrompt } from "../session/changes.js";
import type { Session } from "../session/session.js";

const STEERS_FOLLOW = "\n\n[acpmux] What follows was sent during that turn. Act on it, unless you already have.\n\n";

const JOB_WAS_LOST = `${FROM_THE_DAEMON} You had begun on the request that follows when the machine that you ran on was lost. You are on a new one, with your files and this conversation as they were at the last checkpoint. What you did after that is gone, and so are ignored files and running commands. See what is done, and do the rest.\n\n`;

export function promptFor(session: Session, agent: AcpAgent, sent: SentPrompt, history: string): ContentBlock[] {
  // A repeated steer is literal, so that it has its sender's heading and cannot be taken for a command.
  const steers = (sent.goesOn?.steers ?? []).flatMap((steer) => [
    textBlock(STEERS_FOLLOW),
    ...blocksOf(session, agent, { ...steer, literal: true }, ""),
  ]);
  return [...blocksOf(session, agent, sent, history + (sent.goesOn?.isLost ? JOB_WAS_LOST : "")), ...steers];
}

function blocksOf(session: Session, agent: AcpAgent, sent: SentPrompt, history: string): ContentBlock[] {
  const escapePrompt = (text: string) => session.harnessFamily.escapePrompt?.(text, agent.offer) ?? text;
  const earlier = history ? [textBlock(escapePrompt(history))] : [];
  const author = authorOf(sent);
  if (author === undefined && sent.by !== "daemon" && !sent.literal) return [...earlier, ...sent.prompt];

  // A harness would open a linked resource, so all but pictures and sounds becomes text.
  const media = sent.prompt.filter(isMedia).map(({ type, data, mimeType }) => ({ type, data, mimeType }));
  const text = escapePrompt(sent.prompt.flatMap((block) => (isMedia(block) ? [] : asText(block))).join("\n"));
  const heading = author ? `[acpmux] A message from ${author}:\n\n` : sent.literal ? "[acpmux] From the user:\n\n" : "";
  // Claude looks for a command at the start of the last block, so only a plain word may begin one.
  const texts = heading && /^[\p{L}\p{N}]/u.test(text) ? [heading, text] : [heading + text];
  return [...earlier, ...texts.map(textBlock), ...media];
}

/** Which agent wrote a prompt, if one did. */
export function authorOf({ author, by, bySession }: Omit<SentPrompt, "prompt">): string | undefined {
  if (bySession) return `session ${bySession.name}`;
  return author ?? (by === "unproven" ? "an agent that could not prove which session it is" : undefined);
}

function textBlock(text: string): ContentBlock {
  return { type: "text", text };
}

function isMedia(block: ContentBlock): block is Extract<ContentBlock, { type: "image" | "audio" }> {
  return block.type === "image" || block.type === "audio";
}

function asText(block: ContentBlock): string {
  if (block.type === "text") return block.text;
  return (
    textAt(block, "resource", "text") ?? `[${textAt(block, "uri") ?? textAt(block, "resource", "uri") ?? block.type}]`
  );
}
