import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The licence of every package that the builds took code from. */
export function licencesOf(builds) {
  const inputs = builds.flatMap(({ output }) => output.flatMap((chunk) => chunk.moduleIds ?? []));
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    return `${name} ${version}\n\n${file ? readFileSync(join(folder, file), "utf8").trim() : license}\n`;
  });
  return notices.join(`\n${"-".repeat(80)}\n\n`);
}
