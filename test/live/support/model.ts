import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { FORMATS } from "./formats.js";

/** The model's side of one conversation, played by the test. A prompt that holds `tag` belongs to it. */
export class Role extends EventEmitter {
  tag: string;
  /** The request that the harness is waiting on, if any. */
  private open;

  constructor(name) {
    super();
    this.tag = `[[${name}]]`;
  }

  take(request) {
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

  /** Replies with one step: `{text}`, `{tool, input}`, `{mcp, server?, input}` or `{write}`. */
  async does(step) {
    const request = await this.request();
    this.open = undefined;
    request.format.reply(request.response, request.body, step);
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
    return JSON.parse(result.slice(result.indexOf("{"), result.lastIndexOf("}") + 1));
  }
}

/** A scripted model server on loopback, for all four harnesses. */
export class ModelServer {
  private roles = new Map<string, Role>();
  private server = createServer(async (request, response) => {
    const raw = await text(request);
    const format = FORMATS.find(({ path }) => path.test(request.url));
    if (!format) return void response.writeHead(404).end("{}");
    const body = { ...JSON.parse(raw), url: request.url };
    const tag =
      format.isTurn(body) &&
      JSON.stringify(format.prompts(body))
        .match(/\[\[[\w-]+\]\]/g)
        ?.at(-1);
    // Anything else is a title, a summary or the like.
    if (this.roles.has(tag)) this.roles.get(tag).take({ format, body, response });
    else format.reply(response, body, { text: "ok" });
  });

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
