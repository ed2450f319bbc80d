import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";

export const HARNESSES = ["claude", "codex", "gemini", "opencode"];
export const FULL = { claude: "bypassPermissions", codex: "agent-full-access", gemini: "yolo", opencode: "build" };

/**
 * One row of the table. `run(live, harness)` must pass on every harness but those in `blank`, which says why not.
 * `options` are those of `startLive`.
 */
export const behaviour = (title, run, { blank = {}, options = (_harness) => ({}) } = {}) => ({
  title,
  run,
  blank,
  options,
});

export const only = (harness, why) =>
  Object.fromEntries(HARNESSES.filter((name) => name !== harness).map((name) => [name, why]));

/** Codex asks only about a command that is to run outside its own sandbox. */
export const escalation = (harness) =>
  harness === "codex" ? { sandbox_permissions: "require_escalated", justification: "To write" } : {};

export const exists = (live, path) => existsSync(join(live.project, path));

export const setRules = (live, rules) => live.person.call("_acpmux/set_rules", { sessionId: "lead", rules });

export const send = (live, prompt = "Go on.", client = live.local) =>
  client.call("_acpmux/send", { sessionId: "lead", prompt });

/** A session whose first turn begins once its rules are set. */
export async function leadWithRules(live, harness, rules, fields = {}) {
  const role = await live.lead({ harness, prompt: undefined, ...fields });
  const { warnings } = await setRules(live, rules);
  await send(live, role.tag);
  return Object.assign(role, { warnings });
}

/** Resolves with what became of the step's request: "allowed", "denied", "asks", or "unasked" if there was none. */
export async function fate(live, role, step, name = "lead") {
  const before = (await live.events(name, "permission_decision")).length;
  await role.does(step);
  const settled = live.rowWhen(name, ({ state }) => state !== "working");
  const row = await Promise.race([settled, role.request().then(() => undefined)]);
  settled.catch(() => {});
  if (row?.state === "input") return "asks";
  return (await live.events(name, "permission_decision")).slice(before).at(-1)?.outcome ?? "unasked";
}

export async function expectWriteWaits(live, role, name, file) {
  await role.does({ write: file });
  await live.promptOf(name);
  expect(exists(live, file)).toBe(false);
  await live.allow(name);
  await role.result();
  expect(exists(live, file)).toBe(true);
}

export function editStep(harness, path, content = "changed\n") {
  return {
    claude: { tool: "Write", input: { file_path: path, content } },
    codex: { patch: `*** Add File: ${path}\n+${content.trimEnd().replaceAll("\n", "\n+")}` },
    gemini: { tool: "write_file", input: { file_path: path, content } },
    opencode: { tool: "write", input: { filePath: path, content } },
  }[harness];
}
