import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { jsonSchemaOf, methodEntries } from "../../src/protocol/methods/index.js";
import { BEHAVIOURS } from "../live/behaviours/index.js";
import { HARNESSES } from "../live/behaviours/support.js";

function fieldsOf(schema) {
  const { properties = {}, required = [] } = jsonSchemaOf(schema);
  const ours = Object.keys(properties._meta?.anyOf?.[0].properties.acpmux.properties ?? {});
  const names = Object.keys(properties).flatMap((name) =>
    name === "_meta" ? [] : required.includes(name) ? name : `${name}?`,
  );
  return [...names, ...(ours.length > 0 ? [`_meta.acpmux {${ours.join(", ")}}`] : [])].join(", ");
}

test("docs/methods.md says what the method table does (`npm test -- -u` writes it again)", async () => {
  const entries = methodEntries().map(([name, { summary, actors, tool, params, result }]) => {
    const returned = fieldsOf(result).includes("levelFrom")
      ? fieldsOf(result).replace(/^.*updatedAt/, "a row's fields")
      : fieldsOf(result);
    const facts = [
      ["Callers", actors.join(", ")],
      ["Params", fieldsOf(params)],
      ["Result", returned],
      ["MCP tool", tool],
    ];
    const list = facts
      .filter(([, value]) => value)
      .map(([label, value]) => `- ${label}: ${label === "Callers" ? value : `\`${value}\``}\n`);
    return `### \`${name}\`\n\n${summary}\n\n${list.join("")}`;
  });
  const head = "# Methods\n\nGenerated from `src/protocol/methods`. `acpmux daemon schema` prints the JSON Schemas.\n";
  await expect([head, ...entries].join("\n")).toMatchFileSnapshot("../../docs/methods.md");
});

test("docs/harnesses.md shows the live suite's table of behaviours", () => {
  const page = readFileSync(new URL("../../docs/harnesses.md", import.meta.url), "utf8").replace(/ +/g, " ");
  const rows = BEHAVIOURS.map(
    ({ title, blank }) => `| ${[title, ...HARNESSES.map((name) => blank[name] ?? "✓")].join(" | ")} |`,
  );
  expect(rows.filter((row) => !page.includes(row))).toEqual([]);
});
