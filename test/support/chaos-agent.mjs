// An agent that streams, asks, and runs children through the real MCP shim, and writes down all it sends and receives.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { letPass } from "./real-time.mjs";

const name = process.env.ACPMUX_SESSION_NAME;
const witness = (entry) => appendFileSync(`${process.env.CHAOS_LOGS}/${name}`, `${JSON.stringify(entry)}\n`);

function peer(input, output, serve) {
  const waiting = new Map();
  const send = (message) => output.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  createInterface({ input }).on("line", async (line) => {
    const { id, method, params, result } = JSON.parse(line);
    if (method) return send({ id, result: await serve(method, params) });
    if (!waiting.has(id)) witness({ doubled: id });
    waiting.get(id)?.(result);
    waiting.delete(id);
  });
  const request = (method, params) => {
    const id = randomUUID();
    send({ id, method, params });
    return new Promise((resolve) => waiting.set(id, resolve));
  };
  return { send, request };
}

let mode = "auto";
let server;
let tools;
let chunks = 0;

const update = (body) => daemon.send({ method: "session/update", params: { sessionId: "s", update: body } });

async function tool(toolName, input) {
  if (!tools) {
    const shim = spawn(server.command, server.args, { stdio: ["pipe", "pipe", "ignore"] });
    tools = peer(shim.stdout, shim.stdin, () => ({}));
    await tools.request("initialize", {
      protocolVersion: "2025-06-18",
      capabilities: {},
      clientInfo: { name, version: "0" },
    });
  }
  const result = JSON.parse((await tools.request("tools/call", { name: toolName, arguments: input })).content[0].text);
  if (result.error) witness({ failed: result.error });
  return result;
}

async function stream(count) {
  for (let sent = 0; sent < count; sent++) {
    const text = `${++chunks} `;
    witness({ sent: text });
    update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
    await letPass(40);
  }
}

async function ask() {
  const toolCallId = randomUUID();
  update({
    sessionUpdate: "tool_call",
    toolCallId,
    title: "Ask",
    _meta: { claudeCode: { toolName: "AskUserQuestion" } },
  });
  const requestedSchema = { properties: { question_0: { oneOf: [{ const: "x" }] }, question_0_custom: {} } };
  const { content } = await daemon.request("elicitation/create", {
    mode: "form",
    toolCallId,
    message: toolCallId,
    requestedSchema,
  });
  witness({ answered: `${toolCallId} ${content?.question_0_custom}` });
}

async function runChild(child) {
  witness({ started: child });
  const { sessionId } = await tool("start_session", { name: child, prompt: "work ask", wake: false });
  await tool("send_message", { sessionId, text: "work" });
  for (let state; state !== "idle" && state !== "failed"; ) {
    const [row] = (await tool("wait_for_sessions", { sessionIds: [sessionId] })).sessions;
    for (const { permissionId } of row.questions)
      await tool("answer_question", { sessionId, permissionId, answers: { q1: permissionId } });
    state = row.state;
  }
  await tool("stop_session", { sessionId });
}

const daemon = peer(process.stdin, process.stdout, async (method, params) => {
  if (method === "session/set_mode") mode = params.modeId;
  if (method === "session/new") {
    [server] = params.mcpServers;
    return { sessionId: "s", modes: { currentModeId: mode, availableModes: [{ id: "auto" }, { id: "default" }] } };
  }
  if (method !== "session/prompt") return { protocolVersion: 1 };
  const { text } = params.prompt.at(-1);
  witness({ prompted: text, mode });
  await stream(15);
  if (text.includes("ask")) await ask();
  if (text.includes("child")) await runChild(`${name}.${chunks}`);
  await stream(15);
  return { stopReason: "end_turn" };
});
process.stdin.on("end", () => process.exit());
