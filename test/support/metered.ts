import { existsSync } from "node:fs";
import { expect } from "vitest";
import { serve } from "./loopback.js";
import { Workshop } from "./workshop.js";

export const KEY = "sk-ant-the-key-of-a-test";
export const CALL = `curl -sS $ANTHROPIC_BASE_URL/v1/messages -H "x-api-key: $ANTHROPIC_API_KEY" -d '{}'`;

class MeteredWorkshop extends Workshop {
  fileAppears(path) {
    return expect.poll(() => existsSync(path), { timeout: 20_000 }).toBe(true);
  }
}

/** A workshop whose model serves 1,100 tokens for each request. `keys` has the key that each came with. */
export async function openWithModel({ beforeEnd = async () => {}, ...options } = {}) {
  const keys = [];
  const model = await serve(async (request, response) => {
    const send = (event) => response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    keys.push(request.headers["x-api-key"] ?? request.headers.authorization);
    response.writeHead(200, {
      "content-type": "text/event-stream",
      "anthropic-ratelimit-unified-5h-utilization": "0.42",
    });
    send({ type: "message_start", message: { model: "claude-sonnet-4-20250514", usage: { input_tokens: 1000 } } });
    await beforeEnd();
    send({ type: "message_delta", usage: { output_tokens: 100 } });
    send({ type: "message_stop" });
    response.end();
  });
  const shop = new MeteredWorkshop();
  Object.assign(shop.env, { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: KEY });
  return { shop: await shop.open(options), model, keys };
}
