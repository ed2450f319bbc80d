/** What the daemon does with a prompt by itself. */
import type { PromptKind } from "../protocol/rows.js";
import { effectivePolicy } from "./order.js";
import { approves, restricts, type Subject } from "./rules.js";
import { lineage, type Standing, type World } from "./standing.js";

export interface Request {
  kind: PromptKind;
  subject: Subject;
  /** Where each location really lies, links resolved; null where that cannot be told. */
  realPaths: (string | null)[];
  /** Real paths too. */
  folder: string;
  home: string;
}

export type Verdict = { action: "ask" } | { action: "allow" | "deny"; by: "policy" | "rule"; because: string };

const READING_KINDS = ["read", "search", "fetch", "think"];

/** An edit to any of these can make a harness or git run code, or stop it asking. */
const SETTINGS_NAMES = new Set([
  ".git",
  ".claude",
  ".claude.json",
  ".mcp.json",
  ".codex",
  ".gemini",
  ".opencode",
  "opencode.json",
  "opencode.jsonc",
  ".cursor",
  ".grok",
]);

export function judge(session: Standing, request: Request, world: World): Verdict {
  const policy = effectivePolicy(session, world);
  if (policy === "deny-all") return { action: "deny", by: "policy", because: policy };
  const { subject } = request;
  const binding = lineage(session).map((node) => node.level.rules);
  const denial = binding.flatMap((rules) => rules.autoDeny).find((rule) => restricts(rule, subject));
  if (denial) return { action: "deny", by: "rule", because: denial };
  if (request.kind !== "permission") return { action: "ask" };
  if (binding.some((rules) => rules.ask.some((rule) => restricts(rule, subject)))) return { action: "ask" };
  const approval = session.level.rules.autoApprove.find((rule) => approves(rule, subject));
  if (approval) return { action: "allow", by: "rule", because: approval };
  const approved =
    policy === "approve-all" ||
    (policy !== "ask" && READING_KINDS.includes(subject.kind)) ||
    (policy === "approve-edits" && subject.kind === "edit" && staysInFolder(request));
  return approved ? { action: "allow", by: "policy", because: policy } : { action: "ask" };
}

function staysInFolder({ realPaths, folder, home }: Request): boolean {
  // A session's own worktree lies in our home, and is the one part of it that it may edit.
  const ownWorktree = isWithin(folder, `${home}/worktrees`) && folder !== `${home}/worktrees`;
  const editable = (path: string | null) =>
    path !== null &&
    isWithin(path, folder) &&
    (ownWorktree || !isWithin(path, home)) &&
    !isSettings(path.slice(isWorktreeOfHarness(folder) ? folder.length : 0));
  return realPaths.length > 0 && realPaths.every(editable);
}

/** Harnesses keep checkouts under `.claude/worktrees` and the like; those hold a project, not settings. */
function isWorktreeOfHarness(folder: string): boolean {
  return /\/\.\w+\/worktrees\/[^/]/.test(folder) && !folder.includes("/.git/");
}

function isSettings(path: string): boolean {
  // Lower case, because macOS's file system ignores case.
  const lower = path.toLowerCase();
  return lower.includes("/.config/opencode/") || lower.split("/").some((name) => SETTINGS_NAMES.has(name));
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
}
