import { resolve } from "node:path";
import { modeChange } from "../../authority/change.js";
import { effectivePolicy, hasFullAccess } from "../../authority/order.js";
import type { Settings } from "../../authority/standing.js";
import type { Ask } from "../../harness/ask.js";
import type { PendingRequest, RequestOption } from "../../protocol/rows.js";
import type { OpenRequest, OwnRequest, Session } from "../session/session.js";

export function requestView(
  session: Session,
  { record, ask, suggestedRules }: OpenRequest,
  settings: Settings,
): PendingRequest {
  const { kind, title, items, toolCall, command, plan, url, toolAction } = ask;
  const folder = toolAction && "folder" in toolAction ? toolAction.folder : session.record.cwd;
  return {
    sessionId: session.id,
    sessionName: session.name,
    permissionId: record.permissionId,
    kind,
    title,
    askedAt: record.askedAt,
    answerable: record.answerable,
    options: ask.options?.map((option) =>
      option.switchesTo ? { ...option, lifts: modeChange(session, option.switchesTo).widens } : option,
    ),
    items,
    toolCall,
    command,
    plan,
    url,
    cwd:
      command === undefined
        ? undefined
        : folder
          ? resolve(session.record.cwd, folder)
          : "(a folder that its harness did not name)",
    suggestedRules: suggestedRules?.length ? suggestedRules : undefined,
    note: ask.note ?? noteOn(session, ask, settings),
  };
}

function noteOn(session: Session, { kind }: Ask, settings: Settings): string | undefined {
  if (kind === "trust")
    return "A harness runs a folder's hooks and settings without asking. Trust covers its subfolders too.";
  if (kind !== "permission" || !hasFullAccess(session) || effectivePolicy(session, settings) === "approve-all")
    return undefined;
  return (
    "The harness asks this even in full access. Only the approve-all policy answers it: " +
    `\`acpmux session set ${session.name} --policy approve-all\`.`
  );
}

export function trustCard(session: Session): Ask {
  return {
    kind: "trust",
    answerability: "never",
    title: `Trust ${session.record.cwd}? ${session.parent?.name ?? "A session"} wants to start ${session.name} there.`,
    options: [
      { optionId: "trust", name: "Trust this folder", kind: "allow_always" },
      { optionId: "reject", name: "Do not start it", kind: "reject_once" },
    ],
    reply: () => undefined,
  };
}

export function ownAsk({ kind, title, note, options, command, paths = [] }: OwnRequest): Ask {
  const forSession = kind === "permission" && { toolAction: { kind: "execute", paths: [] }, onItsBehalf: paths };
  return { kind, title, note, options, command, answerability: "never", ...forSession, reply: () => undefined };
}

export const YES_OR_NO: RequestOption[] = [
  { optionId: "allow", name: "Yes", kind: "allow_once" },
  { optionId: "reject", name: "No", kind: "reject_once" },
];
