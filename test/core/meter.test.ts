/** The meter as the daemon uses it. The agents run their prompts as scripts, and call a model with curl. */
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { CALL, openWithModel } from "../support/metered.js";

test("counts what the provider served, and prices it with no configuration", async () => {
  const { shop, model } = await openWithModel();
  const row = await shop.worker("api", `${CALL}; ${CALL}`, { budget: { usd: 10 } });
  expect(model.seen).toEqual(["/v1/messages", "/v1/messages"]);
  expect(row.metered).toBe("wire");
  const { usage } = await shop.rowWhen("api", ({ usage }) => usage?.totalTokens === 2200);
  // Claude Sonnet 4 is listed at $3 and $15 for a million tokens.
  expect(usage).toMatchObject({ cost: { amount: 0.009 } });
  expect(usage.estimated).toBeUndefined();
});

test("the person's price beats the published one", async () => {
  const { shop } = await openWithModel({ config: { prices: { shell: { input: 1000, output: 0 } } } });
  await shop.worker("api", CALL, { budget: { usd: 10 } });
  expect((await shop.rowWhen("api", ({ usage }) => usage)).usage.cost.amount).toBe(1);
});

test("a session is metered from the turn after it gets a budget, unless the meter is off", async () => {
  const { shop, model } = await openWithModel();
  const baseUrl = () => shop.sh("api", "echo $ANTHROPIC_BASE_URL");
  expect((await shop.worker("api", "true", {})).metered).toBe("reports");
  await shop.set("sessions.meter", "off");
  await shop.person.call("_acpmux/set_budget", { sessionId: "api", budget: { tokens: 1e6 } });
  expect(await baseUrl()).toBe(model.url);
  await shop.set("sessions.meter", "auto");
  expect(await baseUrl()).not.toBe(model.url);
  expect((await shop.row("api")).metered).toBe("wire");
});

test("a team's budget holds while there is no daemon, and every reply is counted once", async () => {
  let daemonIsGone = (_) => {};
  const gone = new Promise((resolve) => (daemonIsGone = resolve));
  const { shop, model } = await openWithModel({ beforeEnd: () => gone });
  await shop.worker("lead", "true", { budget: { tokens: 3000 } });
  const arrived = once(model.server, "request");
  const prompt = `while ${CALL} --fail -o /dev/null; do :; done; touch ${shop.folder("out")}/refused`;
  await shop.person.call("_acpmux/start", { name: "api", parent: "lead", prompt });
  await arrived;
  await shop.kill("SIGTERM");
  daemonIsGone();
  await shop.fileAppears(`${shop.folder("out")}/refused`);
  expect(model.seen).toHaveLength(3);
  await shop.launch();
  await shop.promptOf("lead", ({ kind }) => kind === "budget");
  expect((await shop.row("lead")).treeUsage).toMatchObject({ totalTokens: 3300 });
  expect((await shop.row("lead")).treeUsage.estimated).toBeUndefined();
});

test("an agent's address is worthless once it has ended, and a guessed one always is", async () => {
  const { shop, model } = await openWithModel();
  await shop.worker("other", "true", { budget: { usd: 1 } });
  await shop.worker("api", "true", { budget: { usd: 1 } });
  const url = await shop.sh("api", "echo $ANTHROPIC_BASE_URL");
  await shop.person.call("_acpmux/stop", { sessionId: "api" });
  const statusOf = async (base) => (await fetch(`${base}/v1/models`)).status;
  await expect.poll(() => statusOf(url)).toBe(404);
  model.seen.length = 0;
  expect(await statusOf(`${new URL(url).origin}/guess/anthropic`)).toBe(404);
  expect(model.seen).toEqual([]);
});

test("when the meter dies, the next prompt gets a new one", async () => {
  const { shop } = await openWithModel();
  await shop.worker("api", CALL, { budget: { usd: 1 } });
  const pid = await shop.sh("api", `pgrep -P $(ps -o ppid= -p $PPID) -f 'meter[.]js'`);
  process.kill(Number(pid), "SIGKILL");
  await shop.rowWhen("api", ({ live }) => !live);
  await shop.sh("api", CALL);
  await shop.rowWhen("api", ({ usage }) => usage.totalTokens === 2200);
});

test("a daemon that is stopped with its agents leaves no meter, and so no keeper", async () => {
  const { shop } = await openWithModel();
  await shop.worker("api", CALL, { budget: { usd: 1 } });
  const sockets = () => readdirSync(shop.env.ACPMUX_HOME).filter((name) => /^(meter|keeper)-.*sock$/.test(name));
  expect(sockets()).toHaveLength(2);
  await shop.cli(["daemon", "stop", "--end-agents"]);
  await expect.poll(sockets, { timeout: 5000 }).toEqual([]);
});

test("the digest sets dollars against dollars, and tokens against tokens", async () => {
  const { shop } = await openWithModel();
  await shop.worker("dollars", CALL, { budget: { usd: 1 } });
  await shop.worker("tokens", CALL, { budget: { tokens: 5000 } });
  await shop.rowWhen("tokens", ({ usage }) => usage?.totalTokens === 1100);
  const { stdout } = await shop.cli(["digest"]);
  expect(stdout).toContain("$0.0045 of $1,");
  expect(stdout).toContain("$0.0045 and 1,100 tokens (budget 5,000 tokens),");
});
