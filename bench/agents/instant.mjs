// An ACP agent that answers at once. A prompt's first word says how: `flood N`, `work MS`, `ask`, `token`, or anything else.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

let sessionId = `instant-${process.pid}`;
const modes = { currentModeId: "default", availableModes: [{ id: "default", name: "default" }] };
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const update = (body) => send({ method: "session/update", params: { sessionId, update: body } });
const say = (text) => update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
const REPORT = "I changed the handler, added two tests for it, and they pass. ".repeat(6);
let onAnswer;

/** Starts each MCP server and lists its tools, as a real harness does. */
async function connectTools(servers) {
  for (const { command, args } of servers) {
    const server = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
    const replies = createInterface(server.stdout)[Symbol.asyncIterator]();
    const tell = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
    const clientInfo = { name: "instant", version: "1" };
    tell({ id: 1, method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo } });
    await replies.next();
    tell({ method: "notifications/initialized" });
    tell({ id: 2, method: "tools/list" });
    if (!(await replies.next()).value.includes("start_session")) throw new Error("the tools were not listed");
  }
}

/** Asks as Claude does, and says when the answer came by the clock that all processes share. */
async function ask() {
  const toolCallId = String(Math.random());
  update({
    sessionUpdate: "tool_call",
    toolCallId,
    title: "Ask",
    _meta: { claudeCode: { toolName: "AskUserQuestion" } },
  });
  const properties = { question_0: { type: "string", oneOf: [{ const: "yes", title: "yes" }] } };
  const params = {
    sessionId,
    toolCallId,
    mode: "form",
    message: "Go on?",
    requestedSchema: { type: "object", properties },
  };
  send({ id: toolCallId, method: "elicitation/create", params });
  await new Promise((resolve) => {
    onAnswer = resolve;
  });
  say(String(process.hrtime.bigint()));
}

async function flood(count) {
  for (let chunk = 0; chunk < count; chunk++) {
    say("a token ");
    if (process.stdout.writableNeedDrain) await new Promise((resolve) => process.stdout.once("drain", resolve));
  }
}

const handlers = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: { loadSession: true } }),
  "session/load"(params) {
    sessionId = params.sessionId;
    return { modes };
  },
  "session/set_mode": () => ({}),
  async "session/new"({ mcpServers }) {
    if (process.argv.includes("--tools")) await connectTools(mcpServers);
    return { sessionId, modes };
  },
  async "session/prompt"({ prompt }) {
    const [word, count] = prompt.at(-1).text.split(" ");
    if (word === "flood") await flood(Number(count));
    else if (word === "work")
      await new Promise((resolve) => setTimeout(resolve, Number(count))).then(() => say(REPORT));
    else if (word === "ask") await ask();
    else say(word === "token" ? process.env.ACPMUX_SESSION_TOKEN : "done");
    return { stopReason: "end_turn" };
  },
};

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (!method) onAnswer?.();
  else if (id !== undefined) Promise.resolve(handlers[method]?.(params)).then((result = {}) => send({ id, result }));
}
