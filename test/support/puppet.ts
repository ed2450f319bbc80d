import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";

export const ONCE = [
  { optionId: "yes", name: "Yes", kind: "allow_once" },
  { optionId: "no", name: "No", kind: "reject_once" },
];
export const ALWAYS = { optionId: "always", name: "Always", kind: "allow_always" };

/**
 * One running agent, played by the test. Like the real ones it starts in a wide mode. It echoes a prompt, unless the
 * prompt starts with "hold": then the turn stays open until `endTurn`.
 */
export class Puppet extends EventEmitter {
  received = [];
  /** Without the line that says which session sent each. */
  prompts = [];
  wholePrompts = [];
  /** The mode that it was in when each prompt arrived. */
  modesAtPrompts = [];
  capabilities: object = { loadSession: true, sessionCapabilities: { resume: {}, fork: {} } };
  alive = true;
  sessionId = "";
  modes: string[];
  mode: string | undefined;
  model = "small";
  opened;
  env;
  pid;
  args;
  cwd;
  hostname;
  /** In a sandbox, a socket that leads to the sandbox's own way to the daemon. */
  relay;
  private replies = new Map();
  private lastId = 0;
  private openTurn;

  handlers = {
    initialize: () => ({ protocolVersion: 1, agentCapabilities: this.capabilities }),
    "session/new": (params) => this.open(params, randomUUID()),
    "session/fork": (params) => this.open(params, randomUUID()),
    "session/resume": (params) => this.open(params, params.sessionId),
    "session/load": (params) => this.open(params, params.sessionId),
    "session/set_mode": ({ modeId }) => {
      if (!this.modes.includes(modeId)) throw { code: -32602, message: "no such mode" };
      this.mode = modeId;
      return {};
    },
    "session/set_model": ({ modelId }) => {
      if (!["small", "large"].includes(modelId)) throw { code: -32602, message: "no such model" };
      this.model = modelId;
      return {};
    },
    "session/prompt": ({ prompt }) => {
      const text = prompt.at(-1).text ?? "";
      this.wholePrompts.push(prompt.map((block) => block.text).join(""));
      this.prompts.push(this.wholePrompts.at(-1).replace(/\[acpmux\] A message from .*:\n\n/, ""));
      this.modesAtPrompts.push(this.mode);
      if (text.startsWith("hold")) {
        return new Promise((resolve) => {
          this.openTurn = resolve;
        });
      }
      this.say(`echo: ${text}`);
      return { stopReason: "end_turn" };
    },
    "session/cancel": () => this.endTurn({ stopReason: "cancelled" }),
  };

  constructor(
    private socket,
    hello,
  ) {
    super();
    this.setMaxListeners(0);
    Object.assign(this, hello);
    this.modes = this.env.PUPPET_MODES?.split(",").filter(Boolean) ?? [];
    this.mode = this.modes[0];
    socket.on("error", () => {});
    socket.on("close", () => {
      this.alive = false;
      this.emit("change");
    });
  }

  get name() {
    return this.env.ACPMUX_SESSION_NAME;
  }

  /** How many bytes it has written that nobody has read. */
  get unsent() {
    return this.socket.writableLength;
  }

  async until(holds) {
    while (!holds(this)) await once(this, "change");
    return this;
  }

  prompted(count = 1) {
    return this.until(() => this.prompts.length >= count);
  }

  gone() {
    return this.until(() => !this.alive);
  }

  methods() {
    return this.received.map((message) => message.method).filter(Boolean);
  }

  write(text) {
    this.socket.write(text);
  }

  send(message) {
    this.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  update(update) {
    this.send({ method: "session/update", params: { sessionId: this.sessionId, update } });
  }

  say(text) {
    this.update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
  }

  endTurn(result: object = { stopReason: "end_turn" }) {
    this.openTurn?.(result);
    this.openTurn = undefined;
  }

  /** Reports one model request of that many tokens, and with `amount` the running total of its cost. */
  async spend(used, amount?) {
    this.update({ sessionUpdate: "usage_update", used, size: 1e9, cost: amount && { amount, currency: "USD" } });
    await this.sync();
  }

  failTurn(message) {
    this.endTurn(Promise.reject({ code: -32603, message }));
  }

  exit() {
    this.socket.end();
    return this.gone();
  }

  switchTo(mode) {
    this.mode = mode;
    this.update({ sessionUpdate: "current_mode_update", currentModeId: mode });
  }

  /** Resolves with the daemon's result, or with `{error}`. */
  request(method, params) {
    const id = ++this.lastId;
    this.send({ id, method, params: { sessionId: this.sessionId, ...params } });
    return new Promise((resolve) => this.replies.set(id, resolve));
  }

  /** Resolves once the daemon has handled everything that was sent before. */
  async sync() {
    await this.request("test/unknown", {});
  }

  /** Resolves with the chosen option's id, or "cancelled". */
  async permission(toolCall = {}, options = ONCE, more = {}) {
    const call = { toolCallId: randomUUID(), title: "a tool", kind: "other", ...toolCall };
    const { outcome } = await this.request("session/request_permission", { toolCall: call, options, ...more });
    return outcome.optionId ?? outcome.outcome;
  }

  command(command, options = ONCE) {
    return this.permission({ kind: "execute", title: command, rawInput: { command } }, options);
  }

  edit(path, options = ONCE) {
    return this.permission({ kind: "edit", title: `Edit ${path}`, locations: [{ path }] }, options);
  }

  openToolCall(toolName) {
    const toolCallId = randomUUID();
    this.update({ sessionUpdate: "tool_call", toolCallId, title: toolName, _meta: { claudeCode: { toolName } } });
    return toolCallId;
  }

  /** Asks as Claude's AskUserQuestion does. */
  question(...questions) {
    return this.request("elicitation/create", {
      toolCallId: this.openToolCall("AskUserQuestion"),
      ...claudeForm(...questions),
    });
  }

  async receive(message) {
    this.received.push(message);
    const { id, method, params } = message;
    if (!method) this.replies.get(id)?.(message.error ? { error: message.error } : message.result);
    else {
      const answer = (async () => {
        if (!this.handlers[method]) throw { code: -32601, message: "Method not found" };
        return this.handlers[method](params);
      })();
      const reply = answer.then(
        (result) => ({ result }),
        (error) => ({ error }),
      );
      this.emit("change");
      if (id !== undefined) this.send({ id, ...(await reply) });
    }
    this.emit("change");
  }

  open(params, sessionId) {
    this.opened = params;
    this.sessionId = sessionId;
    const modes = this.mode && { currentModeId: this.mode, availableModes: this.modes.map((id) => ({ id, name: id })) };
    return { sessionId, modes, models: { availableModels: [{ modelId: "small" }, { modelId: "large" }] } };
  }
}

export function claudeForm(...given) {
  const questions = given.length > 0 ? given : [{ text: "Which DB?", options: ["Postgres", "SQLite"] }];
  const properties = {};
  for (const [index, { text, options, many }] of questions.entries()) {
    const choices = options.map((label) => ({ const: label, title: label }));
    properties[`question_${index}`] = {
      title: "Topic",
      description: questions.length > 1 ? text : undefined,
      ...(many ? { type: "array", items: { anyOf: choices } } : { type: "string", oneOf: choices }),
    };
    properties[`question_${index}_custom`] = { type: "string", title: "Other" };
  }
  const message = questions.length > 1 ? "Please answer these." : questions[0].text;
  return { mode: "form", message, requestedSchema: { type: "object", properties } };
}
