import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { projectFile, Workshop } from "./workshop.js";

export const DONE = "acpmux report --done Finished.";

/**
 * A workshop for backlogs whose tickets are shell scripts. `ticket` writes one that notes when it begins. The harness
 * `worker` runs `onNotice` for whatever the daemon sends back.
 */
export async function openBacklog({ check = "! test -e bad.txt", onNotice = {}, files = {}, ...options } = {}) {
  const shop = new Workshop();
  const [log, hold] = ["began", "hold"].map((name) => join(shop.root, name));
  await shop.open({
    files: { ...projectFile({ check }), ...files },
    onNotice: { worker: "true", ...onNotice },
    ...options,
  });
  const rows = async () => (await shop.person.call("_acpmux/sessions", {})).sessions;
  return Object.assign(shop, {
    held: `while [ -e ${hold} ]; do sleep 0.1; done`,
    hold: () => writeFileSync(hold, ""),
    release: () => rmSync(hold),
    began: () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []),
    ticket: (name, script = `touch ${name}.txt; ${DONE}`, after = "") =>
      `## ${name}: Do ${name}\n${after && `After: ${after}\n`}\necho ${name} >> ${log} 2>/dev/null; ${script}\n\n`,
    feed: (tickets, fields = {}) =>
      shop.person.call("_acpmux/backlog", {
        ...{ name: "week", cwd: shop.project, harness: "worker", policy: "approve-all", text: tickets.join("") },
        ...fields,
      }),
    states: async () =>
      Object.fromEntries((await rows()).flatMap(({ name, ticket }) => (ticket ? [[name, ticket]] : []))),
    async ended(name = "week") {
      await shop.person.call("_acpmux/wait", { sessionIds: [name] });
      return shop.states();
    },
    onTeamBranch: async (name = "week") =>
      shop
        .git("ls-tree", "--name-only", (await shop.row(name)).worktree.branch)
        .split("\n")
        .filter((path) => path.endsWith(".txt")),
  });
}
