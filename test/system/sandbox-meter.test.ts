/** A sandbox reaches its model only through the meter, and never holds the key. */
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CALL, KEY, openWithModel } from "../support/metered.js";

const SANDBOX = { sandbox: true };
const statusOf = (url, more = "") => `curl -s --path-as-is -o /dev/null -w '%{http_code} ' ${more} ${url}`;

test("the provider gets the key, and the sandbox has only a stand-in that leads nowhere else", async () => {
  const { shop, model, keys } = await openWithModel({ unprivileged: true });
  await shop.worker("api", CALL, SANDBOX);
  expect(keys).toEqual([KEY]);
  await shop.rowWhen("api", ({ usage, metered }) => usage?.totalTokens === 1100 && metered === "wire");
  expect(await shop.sh("api", "env; cat /proc/*/environ /proc/*/cmdline; grep -rs '' ~")).not.toContain(KEY);

  const others = ["/v1/files", "/v1/messages/batches", "/v1/messages/../files", "/v1/organizations/api_keys"];
  const tries = [...others.map((path) => `$ANTHROPIC_BASE_URL${path}`), `${model.url}/v1/messages`];
  expect(await shop.sh("api", tries.map((url) => statusOf(url, "-d {}")).join("; "))).toBe("403 403 403 403 403");
  expect(model.seen).toHaveLength(1);
  expect(await shop.pending()).toEqual([]);
});

test("the person's shell in a sandbox has the meter too, and no key", async () => {
  const { shop, keys } = await openWithModel({ unprivileged: true });
  const { stdout } = await shop.cli(["sandbox", "--", "sh", "-c", `${CALL}; env; cat /proc/*/environ`]);
  expect(stdout).toContain("message_stop");
  expect(stdout).not.toContain(KEY);
  expect(keys).toEqual([KEY]);
  const meters = () => readdirSync(shop.env.ACPMUX_HOME).filter((name) => name.startsWith("meter-"));
  await expect.poll(meters, { timeout: 10_000 }).toEqual([]);
});

test("a job that calls the model by itself is counted, and stops at the budget", async () => {
  const { shop, model } = await openWithModel({ unprivileged: true });
  const job = `(while ${CALL} --fail; do :; done; touch refused) >/dev/null 2>&1 &`;
  const { worktree } = await shop.worker("api", job, { ...SANDBOX, budget: { tokens: 5000 } });
  await shop.fileAppears(join(worktree.path, "refused"));
  expect(model.seen).toHaveLength(5);
  expect(await shop.row("api")).toMatchObject({ paused: { reason: "budget" }, usage: { totalTokens: 5500 } });
});

test("what a sandbox writes over its sign-in does not reach the person's", async () => {
  const { shop } = await openWithModel({ unprivileged: true });
  const file = join(shop.folder("user/.claude"), ".credentials.json");
  const signIn = JSON.stringify({ claudeAiOauth: { accessToken: "the-persons-token" } });
  writeFileSync(file, signIn);
  shop.handOver();
  const overwrite = `echo '{"claudeAiOauth":{"accessToken":"a-fixture-of-a-test"}}' > ~/.claude/.credentials.json`;
  await shop.worker("api", overwrite, SANDBOX);
  await shop.person.call("_acpmux/stop", { sessionId: "api" });
  expect(readFileSync(file, "utf8")).toBe(signIn);
});
