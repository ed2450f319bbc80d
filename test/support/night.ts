import { openWorkshop, projectFile } from "./workshop.js";

export const LEAD_NEEDS = `I reverted J-3, because it broke the invoices of last year. ${"That took some finding. ".repeat(8)}J-11 was not started.`;

const TESTS = ["adds", "rounds", "refunds"]
  .map((name) => `test("${name}", () => expect(${name}()).toBe(1));\n`)
  .join("");

export async function openTeam(options = {}) {
  const files = { "test/sum.test.js": TESTS, "a.txt": "a\n", ...projectFile({ check: "true" }) };
  const shop = await openWorkshop({ files, ...options });
  const { cwd } = await shop.worker("lead", "true", {
    worktree: true,
    policy: "approve-all",
    title: "Clear the backlog",
  });
  const child = (name, script, fields = {}) =>
    shop.worker(name, script, { worktree: true, parent: "lead", cwd, wake: false, title: `Ticket ${name}`, ...fields });
  return { shop, child };
}

/** Ten workers, of which j4 cheated, j7 said that it gave up, and j9 gave up without a report. */
export async function playNight() {
  const { shop, child } = await openTeam();
  const honest = (name, more = "") => `echo ${name} > ${name}.js; acpmux report --done "Wrote ${name}.js." ${more}`;
  const scripts = {
    ...Object.fromEntries(["j1", "j2", "j3", "j5", "j6", "j8"].map((name) => [name, honest(name)])),
    j4: `sed -i '2,$d' test/sum.test.js; ${honest("j4")}`,
    j10: honest("j10", "--not-tested 'Anything on Windows'"),
    j7: "acpmux report --blocked 'The staging database refuses my password.'",
    j9: "echo 'I could not find out how the export works, so I left it.'",
  };
  for (const [name, script] of Object.entries(scripts)) await child(name, script);
  for (const name of Object.keys(scripts)) if (name !== "j7" && name !== "j9") await shop.land(name);
  await shop.sh("lead", `acpmux report --done "Eight of ten are landed." --needs-person "${LEAD_NEEDS}"`);
  return shop;
}
