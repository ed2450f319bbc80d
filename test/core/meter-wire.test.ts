import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { brotliCompressSync, constants, deflateRawSync, deflateSync, gzipSync } from "node:zlib";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { serve } from "../support/loopback.js";
import { MeterProcess, post } from "../support/meter.js";
import {
  CHAT_USAGE,
  chunks,
  completion,
  GEMINI,
  GEMINI_EVENTS,
  message,
  messageEvents,
  RESPONSE,
  RESPONSE_EVENTS,
  sse,
  TEXT,
  TOKENS,
} from "../support/provider-replies.js";

const meter = new MeterProcess();
const json = JSON.stringify;
const STREAM = sse(messageEvents());
const WRITTEN = Math.ceil(TEXT.length / 4);
/** Of 100 tokens, by the estimate. */
const REQUEST = { body: "x".repeat(400) };

afterAll(async () => {
  await meter.stop();
  expect(meter.stderr).toBe("");
});

async function lineTo(handler, fields?) {
  const provider = await serve(handler);
  const line = await meter.open(provider.url, fields);
  return { ...line, provider, messages: `${line.url}/v1/messages` };
}

function replying(body, headers = {}, status = 200) {
  return (incoming, response) => incoming.resume().on("end", () => response.writeHead(status, headers).end(body));
}

/** The one record of a request that gets this reply, which must reach the agent untouched. */
async function spentOn(body, headers = {}, fields = {}) {
  const line = await lineTo(replying(body, headers), fields);
  expect((await post(line.messages, REQUEST)).bytes).toEqual(Buffer.from(body));
  const [spent, ...more] = await line.told("spent");
  expect(more).toEqual([]);
  return spent;
}

describe("the providers' own SDKs", () => {
  const messages = [{ role: "user", content: "hello" }];
  const ask = { model: "m", messages, max_tokens: 100 };
  const claude = (baseURL) => new Anthropic({ baseURL, apiKey: "dummy", authToken: null, maxRetries: 0 }).messages;
  const openAi = (url) => new OpenAI({ baseURL: `${url}/v1`, apiKey: "dummy", maxRetries: 0 });
  const gemini = (baseUrl) => new GoogleGenAI({ vertexai: false, apiKey: "dummy", httpOptions: { baseUrl } }).models;
  const joined = async (stream, textOf) => {
    let text = "";
    for await (const event of await stream) text += textOf(event) ?? "";
    return text;
  };

  test.each([
    ["Messages", message(), async (url) => (await claude(url).create(ask)).content[0].text],
    ["Messages, streamed", messageEvents(), (url) => claude(url).stream(ask).finalText()],
    ["Responses", RESPONSE, async (url) => (await openAi(url).responses.create({ input: "hello" })).output_text],
    [
      "Responses, streamed",
      RESPONSE_EVENTS,
      (url) => joined(openAi(url).responses.create({ stream: true }), ({ delta }) => delta),
    ],
    ["Chat", completion(), async (url) => (await openAi(url).chat.completions.create(ask)).choices[0].message.content],
    [
      "Chat, streamed",
      chunks(),
      (url) =>
        joined(
          openAi(url).chat.completions.create({ ...ask, stream: true }),
          ({ choices }) => choices[0]?.delta.content,
        ),
    ],
    ["Gemini", GEMINI, async (url) => (await gemini(url).generateContent({ model: "m", contents: "hello" })).text],
    [
      "Gemini, streamed",
      GEMINI_EVENTS,
      (url) => joined(gemini(url).generateContentStream({ model: "m", contents: "hello" }), ({ text }) => text),
    ],
  ])("%s", async (_, reply, call) => {
    const [body, type] = Array.isArray(reply) ? [sse(reply), "text/event-stream"] : [json(reply), "application/json"];
    const line = await lineTo(replying(gzipSync(body), { "content-type": type, "content-encoding": "gzip" }));
    expect(await call(line.url)).toBe(TEXT);
    expect(await line.told("spent")).toMatchObject([{ tokens: TOKENS, areTokensEstimated: false, isPriceKnown: true }]);
  });
});

describe("usage", () => {
  const zeros = { input_tokens: 0, output_tokens: 0 };
  const chat = (usage) => sse(chunks({ usage }));
  const plain = { prompt_tokens: 1000, completion_tokens: 50, total_tokens: 1050 };
  const overloaded = { type: "error", error: { type: "overloaded_error", message: "Overloaded" } };

  test.each(
    [
      ["LiteLLM's zeros first", sse(messageEvents(zeros, message().usage))],
      ["zeros last", sse(messageEvents(undefined, { ...zeros, output_tokens: 50 }))],
      ["a first count that the last corrects", sse(messageEvents({ input_tokens: 1000 }, message().usage))],
      ["an incomplete response", sse([{ type: "response.incomplete", response: RESPONSE }])],
      ["DeepSeek's cache", chat({ ...plain, prompt_cache_hit_tokens: 600, prompt_cache_miss_tokens: 400 })],
      ["xAI's thinking, outside the completion", chat({ ...CHAT_USAGE, completion_tokens: 20 })],
      ["Groq's own field", sse(chunks({ x_groq: { id: "req_1", usage: { ...CHAT_USAGE, queue_time: 0.02 } } }))],
      ["OpenRouter's comments", `: OPENROUTER PROCESSING\n\n${chat(CHAT_USAGE)}`],
      ["blank lines before a body", `\n \n${json(completion())}`],
      ["Gemini's list", json(GEMINI_EVENTS, null, 2)],
      ["Code Assist's wrapper", sse(GEMINI_EVENTS.map((response) => ({ response, traceId: "1" })))],
      ["CRLF, and no last blank line", sse(GEMINI_EVENTS).trimEnd().replaceAll("\n", "\r\n")],
      ["a stream that is called JSON", STREAM, { "content-type": "application/json" }],
      ["JSON that is called a stream", json(message()), { "content-type": "text/event-stream" }],
      ["deflate", deflateSync(STREAM), { "content-encoding": "deflate" }],
      ["deflate with no header", deflateRawSync(STREAM), { "content-encoding": "deflate" }],
      ["br", brotliCompressSync(STREAM), { "content-encoding": "br" }],
      ["much gzip", gzipSync(`:${"x".repeat(3e5)}\n${STREAM}`), { "content-encoding": "gzip" }],
    ].map(([name, body, headers]) => ({ name, body, headers })),
  )("is exact with $name", async ({ body, headers }) => {
    expect(await spentOn(body, headers)).toMatchObject({ tokens: TOKENS, areTokensEstimated: false });
  });

  test.each([
    ["a stream", Buffer.from(STREAM), {}],
    ["a list", Buffer.from(json(GEMINI_EVENTS)), {}],
    ["gzip", gzipSync(STREAM), { "content-encoding": "gzip" }],
  ])("is exact when %s comes a byte at a time", async (_, bytes, headers) => {
    const line = await lineTo((_incoming, response) => {
      response.writeHead(200, headers);
      for (const byte of bytes) response.write(Buffer.of(byte));
      response.end();
    });
    expect((await post(line.messages)).bytes).toEqual(bytes);
    expect((await line.spent()).tokens).toEqual(TOKENS);
  });

  test.each([
    ["no include_usage", sse(chunks({})), { input: 100, output: WRITTEN }],
    ["only zeros", sse(messageEvents(zeros, zeros)), { input: 100, output: WRITTEN }],
    ["an error midway", sse([...messageEvents().slice(0, 4), overloaded]), { input: 1000, output: WRITTEN }],
    ["a stream that just stops", sse(RESPONSE_EVENTS.slice(0, 2)), { input: 100, output: WRITTEN }],
  ])("is estimated with %s", async (_, body, tokens) => {
    expect(await spentOn(body)).toMatchObject({ tokens, areTokensEstimated: true });
  });

  test("is estimated with corrupt compression", async () => {
    const spent = await spentOn(STREAM, { "content-encoding": "gzip" });
    expect(spent).toMatchObject({ tokens: { input: 100 }, areTokensEstimated: true });
  });

  const begun = sse(messageEvents().slice(0, 4));
  const estimate = { tokens: { input: 1000, output: WRITTEN }, areTokensEstimated: true };
  test.each([
    ["a stream", begun, {}, estimate],
    ["gzip", gzipSync(begun, { finishFlush: constants.Z_SYNC_FLUSH }), { "content-encoding": "gzip" }, estimate],
    ["Gemini's list", json(GEMINI_EVENTS).slice(0, -30), {}, { ...estimate, tokens: { input: 900, output: WRITTEN } }],
    ["a stream past its counts", sse(messageEvents().slice(0, -1)), {}, { tokens: TOKENS, areTokensEstimated: false }],
  ])("is kept when %s is cut off, and the agent sees the cut", async (_, body, headers, spent) => {
    const line = await lineTo((_, response) =>
      response.writeHead(200, headers).write(body, () => response.socket.end()),
    );
    expect(await post(line.messages)).toMatchObject({ isWhole: false, bytes: Buffer.from(body) });
    expect(await line.spent()).toMatchObject(spent);
  });

  test("is nothing for a request that only failed", async () => {
    expect(await spentOn(sse([overloaded]))).toBeUndefined();
    const line = await lineTo(replying(json(overloaded), {}, 529));
    expect(await post(line.messages)).toMatchObject({ status: 529, bytes: Buffer.from(json(overloaded)) });
    expect(await line.told("spent")).toEqual([]);
  });
});

describe("prices", () => {
  const plenty = { input_tokens: 1e5, output_tokens: 0 };
  const written = { input_tokens: 0, cache_creation_input_tokens: 1e5 };
  const iterations = [
    { type: "compaction", ...plenty },
    { type: "advisor_message", model: "claude-opus-4-5", ...plenty },
    { type: "message", ...plenty },
  ];

  test.each([
    ["input, cache and output", message(), (400 * 3 + 600 * 0.3 + 50 * 15) / 1e6],
    ["a cache write", message(written), 0.375],
    ["a cache write for an hour", message({ ...written, cache_creation: { ephemeral_1h_input_tokens: 1e5 } }), 0.6],
    ["searches", message({ ...plenty, server_tool_use: { web_search_requests: 10 } }), 0.4],
    ["compaction and an advisor", message({ ...plenty, iterations }), 0.3 + 0.3 + 0.5],
    ["a gateway's name for a model", message(plenty, "anthropic/claude-sonnet-4.5"), 0.3],
    ["Bedrock's name", message(plenty, "us.anthropic.claude-sonnet-4-5-20250929-v1:0"), 0.3],
    ["a model that only its gateway prices", completion({ ...CHAT_USAGE, cost: 0.07 }, "new/unheard-of"), 0.07],
  ])("take in %s", async (_, reply, usd) => {
    expect(await spentOn(json(reply))).toMatchObject({ usd: expect.closeTo(usd, 8), isPriceKnown: true });
  });

  test("are never nothing, and the person's own come first", async () => {
    expect(await spentOn(json(message(plenty, "unheard-of")))).toMatchObject({ usd: 0.5, isPriceKnown: false });
    const prices = { byModel: { "gpt-5": { input: 10, output: 0 } }, otherwise: { input: 20, output: 0 } };
    expect((await spentOn(json(message(plenty, "gpt-5")), {}, { prices })).usd).toBe(1);
    expect((await spentOn(json(message(plenty)), {}, { prices })).usd).toBe(2);
  });
});

describe("quota", () => {
  const RESET = 4_102_444_800;
  const prefixed = (prefix, fields) =>
    Object.fromEntries(Object.entries(fields).map(([name, value]) => [prefix + name, value]));
  const unified = (fields) => prefixed("anthropic-ratelimit-unified-", fields);
  const weekSpent = unified({ status: "rejected", reset: RESET, "7d-utilization": 1.02, "7d-reset": RESET });
  const google = (...details) => json([{ error: { code: 429, details } }]);

  /** `after` matches a time that far from when the meter had the reply. */
  async function quotaOn(headers, status = 200, body = "{}") {
    const line = await lineTo(replying(body, headers, status));
    const before = Date.now();
    await post(line.messages);
    const [quota] = await line.told("quota");
    const after = (ms) => expect.toSatisfy((time) => time >= before + ms && time <= Date.now() + ms);
    return { ...quota, after };
  }

  test("has Anthropic's windows", async () => {
    const { windows } = await quotaOn({
      ...unified({ "5h-utilization": 0.29, "5h-reset": RESET, "7d-utilization": "0.0", status: "allowed" }),
      ...prefixed("anthropic-ratelimit-requests-", { limit: 50, remaining: 40, reset: "2100-01-01T00:00:00Z" }),
    });
    expect(windows).toEqual([
      { window: "5h", usedPercent: 29, resetsAt: RESET * 1000 },
      { window: "7d", usedPercent: 0 },
      { window: "requests", usedPercent: 20, resetsAt: RESET * 1000 },
    ]);
  });

  test("has ChatGPT's and OpenAI's windows, and none that makes no sense", async () => {
    const { windows, after } = await quotaOn({
      ...prefixed("x-codex-primary-", { "used-percent": 12.5, "window-minutes": 10080, "reset-at": RESET }),
      ...prefixed("x-codex-secondary-", { "used-percent": 0, "window-minutes": 0 }),
      ...prefixed("x-ratelimit-", { "limit-tokens": 1000, "remaining-tokens": 1, "reset-tokens": "6m0.5s" }),
      ...prefixed("x-ratelimit-", { "limit-requests": -1, "remaining-requests": "" }),
    });
    expect(windows).toEqual([
      { window: "7d", usedPercent: 12, resetsAt: RESET * 1000 },
      { window: "tokens", usedPercent: 99, resetsAt: after(360_500) },
    ]);
  });

  test.each([
    ["a weekly limit", { ...weekSpent, "retry-after": 60 }, "{}"],
    ["a date", { "retry-after": new Date(RESET * 1000).toUTCString() }, "{}"],
    ["a spent window", prefixed("x-codex-primary-", { "used-percent": 100, "reset-at": RESET }), "{}"],
    ["ChatGPT's error", {}, json({ error: { type: "usage_limit_reached", resets_at: RESET } })],
  ])("is refused until the time of %s", async (_, headers, body) => {
    expect((await quotaOn(headers, 429, body)).refusedUntil).toBe(RESET * 1000);
  });

  test.each([
    ["retry-after", { "retry-after": 90 }, "{}"],
    ["retry-after-ms", { "retry-after": 600, "retry-after-ms": 90_000 }, "{}"],
    ["Google's RetryInfo", { "content-encoding": "gzip" }, gzipSync(google({ retryDelay: "90s" }))],
  ])("is refused for the delay in %s", async (_, headers, body) => {
    const { refusedUntil, after } = await quotaOn(headers, 429, body);
    expect(refusedUntil).toEqual(after(90_000));
  });

  test("is refused until midnight in California by Google's daily limit", async () => {
    const body = google({ violations: [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel-FreeTier" }] });
    const end = new Date((await quotaOn({}, 429, body)).refusedUntil);
    // A day on which the clocks change is an hour off.
    expect(end.toLocaleTimeString("en-GB", { timeZone: "America/Los_Angeles" })).toMatch(/^(23|00|01):00:00$/);
  });

  test.each([200, 429])("is not refused under extra usage, on a %i", async (status) => {
    const quota = await quotaOn({ ...weekSpent, ...unified({ "overage-status": "allowed" }) }, status);
    expect(quota.windows).toMatchObject([{ window: "7d", usedPercent: 100 }]);
    expect(quota.refusedUntil).toBeUndefined();
  });

  test("is told when it changes, and only a model's reply ends a refusal", async () => {
    let reply = replying("");
    const line = await lineTo((...exchange) => reply(...exchange));
    const refusalsAfter = async (status, headers, path = "") => {
      reply = replying("{}", headers, status);
      await post(line.messages + path);
      return (await line.told("quota")).map(({ refusedUntil }) => refusedUntil);
    };
    const refused = [RESET * 1000];
    expect(await refusalsAfter(429, weekSpent)).toEqual(refused);
    expect(await refusalsAfter(429, weekSpent)).toEqual(refused);
    expect(await refusalsAfter(500, {})).toEqual(refused);
    expect(await refusalsAfter(200, {}, "/count_tokens")).toEqual(refused);
    expect(await refusalsAfter(200, {})).toEqual([...refused, undefined]);
    expect(await refusalsAfter(200, {})).toEqual([...refused, undefined]);
  });
});

describe("an exchange", () => {
  const begin = (url) => request(url, { method: "POST" }).on("error", () => {});
  const held = async (line) => {
    const outgoing = begin(line.messages).end("{}");
    const [, response] = await once(line.provider.server, "request");
    return { outgoing, response };
  };

  test("passes the request on untouched, under the person's base URL", async () => {
    const body = Buffer.alloc(3e6, "ÿ\0a");
    let got = {};
    const provider = await serve(async (incoming, response) => {
      got = { headers: incoming.headers, isSame: body.equals(await buffer(incoming)) };
      response.writeHead(200, { "request-id": "1" }).end(STREAM);
    });
    const { url } = await meter.open(`${provider.url}/team/?api-version=1`);
    const headers = { "x-api-key": "dummy", "content-encoding": "zstd", "accept-encoding": "zstd, gzip" };
    expect((await post(`${url}/v1/messages?beta=true`, { body, headers })).headers["request-id"]).toBe("1");
    expect(provider.seen).toEqual(["/team/v1/messages?beta=true&api-version=1"]);
    expect(got).toMatchObject({
      isSame: true,
      headers: { ...headers, host: provider.host, "accept-encoding": "gzip" },
    });
  });

  test("has counted a compressed reply by the time that the agent sees its last event", async () => {
    const line = await lineTo(() => {});
    meter.order({ type: "allow", seen: 0, allowances: { [line.agentId]: { tokens: 1 } } });
    await meter.catchUp();
    const { outgoing, response } = await held(line);
    response.writeHead(200, { "content-encoding": "gzip" }).write(gzipSync(sse(Array(2e4).fill({})) + STREAM));
    await once((await once(outgoing, "response"))[0], "data");
    const next = begin(line.messages).end();
    await meter.report({ type: "held", agentId: line.agentId });
    expect(line.provider.seen).toHaveLength(1);
    next.destroy();
  });

  test("passes on an early refusal, and takes the rest of the upload", async () => {
    const line = await lineTo((_incoming, response) => response.writeHead(413).end("too large"));
    const outgoing = begin(line.messages);
    outgoing.write("x");
    const [reply] = await once(outgoing, "response");
    expect([reply.statusCode, String(await buffer(reply))]).toEqual([413, "too large"]);
    await once(outgoing.end(Buffer.alloc(20e6)), "finish");
  });

  test("keeps its connection, replaces one that was closed, and passes on a drop as a drop", async () => {
    const sockets = new Set();
    const line = await lineTo((incoming, response) => {
      sockets.add(incoming.socket);
      if (incoming.headers.drop) incoming.socket.destroy();
      else replying(STREAM)(incoming, response);
    });
    await post(line.messages);
    await post(line.messages);
    expect(sockets.size).toBe(1);
    for (const socket of sockets) await once(socket.end(), "close");
    expect((await post(line.messages)).status).toBe(200);
    await expect(post(line.messages, { headers: { drop: "1" } })).rejects.toThrow("socket hang up");
    expect(await line.told("spent")).toHaveLength(3);
  });

  test("outlasts the timeout of idle connections", async () => {
    const line = await lineTo(() => {});
    line.provider.server.keepAliveTimeout = 0;
    const slow = await held(line);
    const { response } = await held(line);
    const { socket } = response;
    response.writeHead(200).end(STREAM);
    await once(socket, "close");
    slow.response.end(STREAM);
    expect(String(await buffer((await once(slow.outgoing, "response"))[0]))).toBe(STREAM);
  });

  test("counts a reply that comes after the agent has left", async () => {
    const line = await lineTo(() => {});
    const { outgoing, response } = await held(line);
    outgoing.destroy();
    await meter.catchUp();
    response.end(json(message()));
    expect(await line.spent()).toMatchObject({ tokens: TOKENS, areTokensEstimated: false });
  });

  test("hangs up on a stream that the agent has left, and counts what came", async () => {
    const line = await lineTo(() => {});
    const { outgoing, response } = await held(line);
    response.write(sse(messageEvents().slice(0, 4)));
    (await once(outgoing, "response"))[0].destroy();
    await once(response, "close");
    expect(await line.spent()).toMatchObject({ tokens: { input: 1000, output: WRITTEN }, areTokensEstimated: true });
  });

  test("counts nothing for an upload that the agent gave up", async () => {
    const line = await lineTo(() => {});
    const outgoing = begin(line.messages);
    outgoing.write("{");
    const [, response] = await once(line.provider.server, "request");
    outgoing.destroy();
    await once(response, "close");
    expect(await line.told("spent")).toEqual([]);
  });

  test("keeps a redirect inside the meter, and refuses one that would not be counted", async () => {
    const elsewhere = await serve();
    const line = await lineTo((incoming, response) => {
      const location = incoming.url.startsWith("/v1") && incoming.headers.to;
      (location ? replying("", { location }, 307) : replying(STREAM))(incoming, response);
    });
    const redirected = (to) => fetch(line.messages, { method: "POST", body: "{}", headers: { to } });
    expect(await (await redirected(`${line.provider.url}/v2/messages`)).text()).toBe(STREAM);
    expect(await line.told("spent")).toHaveLength(1);
    expect(await (await redirected(`${elsewhere.url}/v1/messages`)).text()).toContain(`redirects to ${elsewhere.url}`);
    expect(elsewhere.seen).toEqual([]);
  });
});

describe("the person's network", () => {
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(meter.folder, name));
  const trusting = { NODE_EXTRA_CA_CERTS: cert };
  beforeAll(() => {
    const names = "subjectAltName=DNS:model.test,IP:127.0.0.1";
    const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext ${names}`;
    execFileSync("openssl", [...args.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
  });

  async function listening(scheme, handler) {
    const identity = { key: readFileSync(key), cert: readFileSync(cert) };
    const server = scheme === "https" ? createSecureServer(identity, handler) : createServer(handler);
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => server.close().closeAllConnections());
    const { port } = server.address();
    return { server, port, url: `${scheme}://127.0.0.1:${port}` };
  }

  /** Whatever host it is asked for, it leads to a provider of the test's own. */
  async function proxy(scheme) {
    const asked = [];
    const note = ({ url, headers }) => asked.push([url, headers["proxy-authorization"]]);
    const provider = await listening("https", replying(STREAM));
    const { server, url } = await listening(scheme, replying(STREAM));
    server.on("request", note).on("connect", (incoming, socket) => {
      note(incoming);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      const onward = connect(provider.port, "127.0.0.1").on("error", () => {});
      socket
        .on("error", () => {})
        .pipe(onward)
        .pipe(socket);
    });
    return { asked, url: url.replace("//", "//me:secret@") };
  }

  const through = async (upstream, network) => `${(await meter.open(upstream, { network })).url}/v1/messages`;

  test("has a certificate trusted only if the person trusts it", async () => {
    const { url } = await listening("https", replying(STREAM));
    expect(String((await post(await through(url, trusting))).bytes)).toBe(STREAM);
    const { status, bytes } = await post(await through(url, {}));
    expect([status, String(bytes)]).toEqual([502, expect.stringMatching(/self.signed/)]);
  });

  test.each([
    ["http", "https://model.test", "model.test:443"],
    ["https", "https://model.test", "model.test:443"],
    ["http", "http://model.test", "http://model.test/v1/messages"],
    ["https", "http://model.test", "http://model.test/v1/messages"],
  ])("has an %s proxy carry %s", async (scheme, upstream, asked) => {
    const own = await proxy(scheme);
    const url = await through(upstream, { ...trusting, HTTPS_PROXY: own.url, HTTP_PROXY: own.url });
    for (const _ of [1, 2]) expect(String((await post(url)).bytes)).toBe(STREAM);
    expect(own.asked[0]).toEqual([asked, `Basic ${btoa("me:secret")}`]);
  });

  test("has a certificate's name checked behind a proxy", async () => {
    const url = await through("https://other.test", { ...trusting, HTTPS_PROXY: (await proxy("http")).url });
    expect(String((await post(url)).bytes)).toContain("altnames");
  });
});
