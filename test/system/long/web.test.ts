import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test, vi } from "vitest";
import { WebSocket } from "ws";
import { methodEntries } from "../../../src/protocol/methods/index.js";
import { PERSON_KEY, reasonOf } from "../../support/daemon.js";
import { Rig, startRig } from "../../support/rig.js";
import { pairOverWeb, webClient } from "../../support/web.js";

async function fetchPage(url, options = {}) {
  const [response] = await once(get(url, options), "response");
  return response.resume();
}

test("the page is served only under a known host name and to its own origin, with a strict policy", async () => {
  const { webUrl } = await new Rig().launch();
  const { statusCode, headers } = await fetchPage(webUrl);
  expect(statusCode).toBe(200);
  expect(headers["content-security-policy"]).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
  expect((await fetchPage(webUrl, { path: "/../acpmux.js" })).statusCode).toBe(404);
  for (const foreign of [
    { Host: "evil.example" },
    { Host: "localhost.evil.example" },
    { Origin: "http://127.0.0.1:1" },
    { Origin: "null" },
  ]) {
    expect((await fetchPage(webUrl, { headers: foreign })).statusCode).toBe(403);
    const [error] = await once(new WebSocket(webUrl, { headers: foreign }), "error");
    expect(error.message).toContain("403");
  }
});

test("without a key a WebSocket can call nothing, and a session's token makes it no session", async () => {
  const rig = await startRig();
  const { env } = await rig.start("api");
  const callerSession = { sessionId: env.ACPMUX_SESSION_ID, token: env.ACPMUX_SESSION_TOKEN };
  const stranger = await webClient(rig, { callerSession, personKey: "wrong" });
  for (const [name] of methodEntries().filter(([name]) => !/^initialize$|\/pair$/.test(name))) {
    expect(await reasonOf(stranger.call(name, {})), name).toBe("pairing.required");
  }
  const paired = await webClient(rig, { callerSession, personKey: PERSON_KEY });
  expect(await reasonOf(paired.call("_acpmux/subsession/list", {}))).toBe("subsessions.caller_required");
});

test("only the person invites, a link's code is no key, and an expired link pairs nobody", async () => {
  const rig = await startRig();
  for (const client of [rig.local, rig.as(await rig.start("api"))]) {
    expect(await reasonOf(client.call("_acpmux/device/invite", {}))).toBe("permission.person_required");
  }
  const { link, expiresAt } = await rig.person.call("_acpmux/device/invite", { seconds: 0.05 });
  expect((await (await webClient(rig, { personKey: link.split("=")[1] })).greeting()).actor).toBe("unpaired");
  await vi.waitUntil(() => Date.now() > expiresAt);
  expect(await reasonOf(pairOverWeb(rig, link))).toBe("pairing.invalid");
});

test("the port and a pairing outlast a restart", async () => {
  const rig = new Rig();
  const before = await rig.launch();
  const personKey = await pairOverWeb(rig, (await rig.person.call("_acpmux/device/invite", {})).link);
  await rig.kill();
  expect((await rig.launch()).webUrl).toBe(before.webUrl);
  expect((await (await webClient(rig, { personKey })).greeting()).actor).toBe("person");
});

test("a stand-in serves where the daemon that it replaces was told to", async () => {
  const rig = new Rig();
  const { webUrl } = await rig.launch("--listen", "localhost:0");
  await rig.kill();
  expect((await rig.launch("--stand-in")).webUrl).toBe(webUrl);
  await rig.kill();
  expect((await rig.launch()).webUrl).toContain("127.0.0.1");
});

test("a port that is taken is explained", async () => {
  const { webUrl } = await new Rig().launch();
  const { code, stderr } = await new Rig().cli(["daemon", "run", "--listen", new URL(webUrl).host]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/Cannot serve the dashboard.*--listen/)]);
});

test("`web` keeps the link off the browser's command line", async () => {
  const rig = await startRig();
  const [browser, record] = [join(rig.root, "browser"), join(rig.root, "opened")];
  writeFileSync(browser, `#!/bin/sh\necho "$1 $ACPMUX_PERSON_KEY" > ${record}.new && mv ${record}.new ${record}`, {
    mode: 0o755,
  });
  const { stdout } = await rig.cli(["web"], { person: true, env: { BROWSER: browser } });
  const page = fileURLToPath((await vi.waitFor(() => readFileSync(record, "utf8"))).trim());
  expect(readFileSync(page, "utf8")).toContain(stdout.trim());
  expect(statSync(page).mode & 0o777).toBe(0o600);
});
