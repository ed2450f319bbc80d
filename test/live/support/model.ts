import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { FORMATS, fail, tokens } from "./formats.js";

/** The model's side of one conversation, played by the test. A prompt that holds `tag` belongs to it. */
export class Role extends EventEmitter {
  tag: string;
  /** The request that the harness is waiting on, if any. */
  private open;
  private standing;
  /** Every request that it has had. */
  requests = [];

  constructor(name) {
    super();
    this.tag = `[[${name}]]`;
  }

  take(request) {
    this.requests.push(request);
    if (this.standing) return void this.answer(request, this.standing);
    this.open = request;
    request.response.on("close", () => {
      if (this.open === request) this.open = undefined;
    });
    this.emit("request");
  }

  async request() {
    while (!this.open) await once(this, "request");
    return this.open;
  }

  /** Replies with one step. `formats.ts` lists them. */
  async does(step) {
    const request = await this.request();
    this.open = undefined;
    this.answer(request, step);
  }

  /** Replies with that step, or with what that function gives, from now on. Without one, it waits for the test again. */
  always(step?) {
    this.standing = step;
    if (step && this.open) void this.does(step);
  }

  answer(request, given) {
    const step = typeof given === "function" ? given(request) : given;
    if (step.status) fail(request.response, step);
    else request.reply(step);
  }

  /** Resolves with the tool's result, as the model's next request carries it. */
  async calls(step) {
    await this.does(step);
    return this.result();
  }

  async result() {
    const { format, body } = await this.request();
    return format.lastResult(body);
  }

  /** Calls one of acpmux's tools. Harnesses put words of their own around its JSON. */
  async uses(mcp, input = {}) {
    const result = await this.calls({ mcp, input });
    if (!result.includes("{")) throw new Error(`${mcp} gave: ${result}`);
    return JSON.parse(result.slice(result.indexOf("{"), result.lastIndexOf("}") + 1));
  }
}

/** Under a subscription, Codex asks where its workspace is served before it sends anything. */
const CHATGPT_ACCOUNTS = {
  accounts: [{ id: "one", workspace_backend_origin: "https://chatgpt.com", account_routing_override: "NO_CONSTRAINT" }],
};

/** A scripted model server on loopback, for all four harnesses. */
export class ModelServer {
  /** Everything that any harness has sent, as text. */
  bodies = [];
  /** The same requests, with their headers. */
  requests = [];
  /** The tokens of every reply so far, as a row names them. */
  served = { inputTokens: 0, outputTokens: 0 };
  private roles = new Map<string, Role>();
  private server = createServer(async (request, response) => {
    const raw = await text(request);
    const format = FORMATS.find(({ path }) => path.test(request.url));
    // On this status Codex goes on without a WebSocket.
    if (request.headers.upgrade) return void response.writeHead(426).end();
    if (request.url.endsWith("/accounts/check")) return void response.end(JSON.stringify(CHATGPT_ACCOUNTS));
    if (!format) return void response.writeHead(404).end("{}");
    const body = { ...JSON.parse(raw), url: request.url };
    this.bodies.push(raw);
    const reply = (step) => {
      const { input, cached, output } = tokens(step.usage);
      this.served.inputTokens += input + cached;
      this.served.outputTokens += output;
      format.reply(response, body, step);
    };
    const taken = { format, body, response, headers: request.headers, reply };
    this.requests.push(taken);
    const tag =
      format.isTurn(body) &&
      JSON.stringify(format.prompts(body))
        .match(/\[\[[\w-]+\]\]/g)
        ?.at(-1);
    // Anything else is a title, a summary or the like.
    if (this.roles.has(tag)) this.roles.get(tag).take(taken);
    else reply({ text: "ok" });
  });

  /** Also answers as the provider at the far end of a proxy's tunnel. */
  accept(socket) {
    this.server.emit("connection", socket);
  }

  async listen() {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${this.server.address().port}`;
  }

  role(name) {
    const role = new Role(name);
    this.roles.set(role.tag, role);
    return role;
  }

  close() {
    this.server.closeAllConnections();
    this.server.close();
  }
}
