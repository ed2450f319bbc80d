import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { initRepository, writeFiles } from "../support/git.js";
import { KEY, startLive } from "./support/live-daemon.js";
import { pretendToBe } from "./support/pretend-provider.js";

const BUDGET = { tokens: 1e8 };
const inHome = (live, files) => writeFiles(live.folder("user"), files);
const jwt = (claims) => ["e30", Buffer.from(JSON.stringify(claims)).toString("base64url"), "dummy-signature"].join(".");
/** Node 20 cannot read the zstd that Codex would send under a subscription. */
const CODEX_CONFIG =
  'model = "gpt-5.5"\ncheck_for_update_on_startup = false\n[features]\nplugins = false\nenable_request_compression = false\n';

function without(live, ...names) {
  for (const name of names) delete live.env[name];
}

/** Each is a harness as it comes, with no base URL of the person's. */
const SIGN_INS = {
  "claude with a key": ["api.anthropic.com", (live) => without(live, "ANTHROPIC_BASE_URL")],
  "claude with a subscription": [
    "api.anthropic.com",
    (live) => {
      without(live, "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY");
      const scopes = ["user:inference", "user:profile"];
      const claudeAiOauth = { accessToken: KEY, refreshToken: "dummy", expiresAt: Date.now() + 1e8, scopes };
      inHome(live, { ".claude/.credentials.json": JSON.stringify({ claudeAiOauth }) });
    },
  ],
  "codex with a key": [
    "api.openai.com",
    (live) =>
      inHome(live, { ".codex/config.toml": CODEX_CONFIG, ".codex/auth.json": JSON.stringify({ OPENAI_API_KEY: KEY }) }),
  ],
  "codex with a subscription": [
    "chatgpt.com",
    (live) => {
      const account = { chatgpt_plan_type: "plus", chatgpt_account_id: "one" };
      const token = jwt({ email: "a@example.invalid", exp: 4e9, "https://api.openai.com/auth": account });
      const tokens = { id_token: token, access_token: token, refresh_token: "dummy", account_id: "one" };
      const auth = JSON.stringify({ tokens, last_refresh: new Date() });
      inHome(live, { ".codex/config.toml": CODEX_CONFIG, ".codex/auth.json": auth });
    },
  ],
  "gemini with a key": ["generativelanguage.googleapis.com", (live) => without(live, "GOOGLE_GEMINI_BASE_URL")],
  "opencode with Anthropic's key": [
    "api.anthropic.com",
    (live) => {
      without(live, "ANTHROPIC_BASE_URL");
      live.env.OPENCODE_CONFIG_CONTENT = JSON.stringify({ model: "anthropic/claude-sonnet-5-5" });
    },
  ],
};

/** Claude sends this only to Anthropic's own host, whatever it is told of its base URL. */
const HOST_BOUND_BETA = /mid-conversation-system-clear-at-[\d-]+,/;

/** A request without what differs from one conversation to the next. */
function shapeOf({ headers, body }) {
  const kept = Object.entries(headers).filter(([name]) => !/^(connection|accept-encoding)$/.test(name));
  const isFixed = (name) => /beta|authorization|api-key|host|encoding/.test(name);
  return {
    headers: Object.fromEntries(
      kept.map(([name, value]) => [name, isFixed(name) ? value.replace(HOST_BOUND_BETA, "") : "…"]),
    ),
    // Descriptions are left out, since Claude words its shell differently in a second session, with no meter too.
    tools: body.tools.map(({ description: _, ...tool }) => tool),
    ...{ url: body.url, model: body.model, fields: Object.keys(body).sort() },
  };
}

test.each(Object.keys(SIGN_INS))("%s asks the same of its provider through the meter", async (name) => {
  const [host, signIn] = SIGN_INS[name];
  const prepare = async (live) => {
    await pretendToBe(host, live);
    signIn(live);
  };
  const live = await startLive({ prepare });
  const shapes = [];
  for (const [session, budget] of [["plain"], ["metered", BUDGET]]) {
    const role = live.model.role(session);
    await live.lead({ name: session, harness: name.split(" ")[0], prompt: role.tag, budget });
    shapes.push(shapeOf(await role.request()));
    await role.does({ text: "Done.", usage: { input: 7777 } });
    await live.inState(session, "idle");
  }
  expect(shapes[1]).toEqual(shapes[0]);
  const { metered, usage } = await live.row("metered");
  expect([metered, Math.floor(usage.inputTokens / 7777)]).toEqual(["wire", 1]);
});

test.each(["claude with a subscription", "codex with a subscription"])("%s is metered in a sandbox", async (name) => {
  const [host, signIn] = SIGN_INS[name];
  const [harness] = name.split(" ");
  const prepare = async (live) => {
    await pretendToBe(host, live);
    signIn(live);
  };
  const live = await startLive({ prepare, sandboxed: true, unprivileged: [harness] });
  initRepository(live.project);
  live.handOver();
  (await live.lead({ harness, sandbox: true })).always({ text: "Done." });
  const { lastTurn, metered } = await live.rowWhen("lead", (row) => row.lastTurn);
  expect([lastTurn.error, metered, await live.pending()]).toEqual([undefined, "wire", []]);
  await expect.poll(async () => (await live.row("lead")).usage).toMatchObject(live.model.served);
});

test("codex with a key is given a title, since it would ask for one past the meter", async () => {
  const [host, signIn] = SIGN_INS["codex with a key"];
  const prepare = async (live) => {
    await pretendToBe(host, live);
    signIn(live);
  };
  const live = await startLive({ prepare });
  const lead = await live.lead({ harness: "codex", budget: BUDGET });
  lead.always({ text: "Done." });
  await live.rowWhen("lead", (row) => row.lastTurn);
  const titles = (await live.events("lead", "update")).flatMap(({ update }) => update.title ?? []);
  expect(new Set(titles)).toEqual(new Set(["lead"]));
  await expect.poll(async () => (await live.row("lead")).usage).toMatchObject(live.model.served);
});

/** Each names the scripted server in a place that wins over the one where the variables name another path. */
const SETTINGS = {
  claude(live, closed) {
    live.env.ANTHROPIC_BASE_URL = closed;
    writeFiles(live.project, {
      ".claude/settings.json": JSON.stringify({ env: { ANTHROPIC_BASE_URL: live.modelUrl } }),
    });
  },
  codex(live, closed) {
    Object.assign(live.env, { OPENAI_BASE_URL: closed, MODEL_PROVIDER: "scripted" });
  },
  gemini(live) {
    without(live, "GOOGLE_GEMINI_BASE_URL");
    // Were the file passed over, Gemini's default host would be called, so the proxy stands in the way.
    live.env.HTTPS_PROXY = live.modelUrl;
    writeFiles(live.project, { ".gemini/.env": `GOOGLE_GEMINI_BASE_URL=${live.modelUrl}\n` });
  },
  opencode(live) {
    writeFiles(live.project, { "opencode.json": live.env.OPENCODE_CONFIG_CONTENT });
    without(live, "OPENCODE_CONFIG_CONTENT");
  },
};

function commandLines() {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      return readFileSync(`/proc/${Number(pid)}/cmdline`, "utf8");
    } catch {
      return [];
    }
  });
}

test.each(Object.keys(SETTINGS))(
  "%s's own settings choose the upstream, and do not get past the meter",
  async (harness) => {
    const live = await startLive({ prepare: (each) => SETTINGS[harness](each, `${each.modelUrl}/closed`) });
    const lead = await live.lead({ harness, policy: "approve-all", budget: BUDGET });
    const shown = await lead.calls({
      run: "env | grep -E 'BASE_URL|CONFIG' | grep -oE '(127.0.0.1:[0-9]+/|token.:.)[A-Za-z0-9_-]{20,}'",
    });
    const [, token] = /(?:127\.0\.0\.1:\d+\/|token":")([\w-]+)/.exec(shown);
    expect(commandLines().filter((line) => line.includes(token))).toEqual([]);
    await lead.does({ text: "Done." });
    await live.inState("lead", "idle");
    await expect.poll(async () => (await live.row("lead")).usage).toMatchObject(live.model.served);
    expect((await live.row("lead")).metered).toBe("wire");
    expect(live.model.requests.filter(({ body }) => body.url.includes("closed"))).toEqual([]);
  },
);

test("Claude's settings still hold acpmux's hook when they have moved to a file", async () => {
  const live = await startLive({ prepare: (each) => SETTINGS.claude(each, each.modelUrl) });
  const lead = await live.lead({ budget: BUDGET });
  await lead.does({ tool: "Agent", input: { description: "Work", prompt: "Work", isolation: "worktree" } });
  await live.promptOf("lead");
});
