/** The demo's harness: a real ACP agent and MCP client that follows a script. */
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import * as acp from "@agentclientprotocol/sdk";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { promptText } from "../protocol/events.js";
import { listAt, textAt } from "../protocol/json.js";
import { VERSION } from "../protocol/version.js";
import { DAY } from "./day-script.js";
import { NIGHT } from "./night-script.js";
import type { Stage } from "./stage.js";

const NAME = "acpmux-scripted-demo";
const availableModes = ["default", "acceptEdits", "plan", "bypassPermissions"].map((id) => ({ id, name: id }));

let servers: acp.McpServer[] = [];
let tools: Promise<Client> | undefined;
let spent = 0;
let isCancelled = false;

async function connectTools(): Promise<Client> {
  const server = servers.find(({ name }) => name === "acpmux");
  if (!server || !("command" in server)) throw new Error("acpmux gave this session no MCP server");
  const client = new Client({ name: NAME, version: VERSION });
  await client.connect(new StdioClientTransport({ ...server, env: process.env as Record<string, string> }));
  return client;
}

function stageFor(sessionId: string, client: acp.AgentContext): Stage {
  const update = (body: acp.SessionUpdate) => client.notify("session/update", { sessionId, update: body });
  async function inToolCall<Result>(
    call: Omit<acp.ToolCall, "toolCallId">,
    work: (toolCall: acp.ToolCall) => Promise<Result>,
  ) {
    const toolCall = { toolCallId: randomUUID(), status: "in_progress" as const, ...call };
    await update({ sessionUpdate: "tool_call", ...toolCall });
    const result = await work(toolCall);
    await update({ sessionUpdate: "tool_call_update", toolCallId: toolCall.toolCallId, status: "completed" });
    return result;
  }
  return {
    say: (text) => update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: `${text}\n\n` } }),
    write: (path, text) => writeFileSync(path, text),
    async spend(dollars) {
      spent += dollars;
      await update({
        sessionUpdate: "usage_update",
        used: Math.round(spent * 20_000),
        size: 200_000,
        cost: { amount: spent, currency: "USD" },
      });
      await sleep(300);
      return !isCancelled;
    },
    tool: (name, args) =>
      inToolCall(
        {
          title: `${name} ${args.name ?? args.sessionId ?? args.sessionIds ?? args.status}`,
          kind: "other",
          rawInput: args,
        },
        async () => {
          tools ??= connectTools();
          const [content] = listAt(await (await tools).callTool({ name, arguments: args }), "content");
          return JSON.parse(textAt(content, "text") ?? "{}");
        },
      ),
    permission({ kind, title, path, text = "" }) {
      const edit = path && {
        content: [{ type: "diff" as const, path: resolve(path), newText: text }],
        locations: [{ path: resolve(path) }],
      };
      return inToolCall({ kind, title, ...(edit || { rawInput: { command: title } }) }, async (toolCall) => {
        const options: acp.PermissionOption[] = [
          { optionId: "allow", name: "Yes", kind: "allow_once" },
          { optionId: "reject", name: "No", kind: "reject_once" },
        ];
        const response = await client.request("session/request_permission", { sessionId, toolCall, options });
        return textAt(response, "outcome", "optionId") === "allow";
      });
    },
    question: (header, message, options) =>
      inToolCall(
        { title: message, kind: "other", _meta: { claudeCode: { toolName: "AskUserQuestion" } } },
        async ({ toolCallId }) => {
          const oneOf = Object.entries(options).map(([label, description]) => ({
            const: label,
            title: label,
            description,
          }));
          const requestedSchema = {
            type: "object" as const,
            properties: { question_0: { type: "string" as const, title: header, oneOf } },
          };
          const response = await client.request("elicitation/create", {
            mode: "form",
            sessionId,
            toolCallId,
            message,
            requestedSchema,
          });
          return textAt(response, "content", "question_0");
        },
      ),
  };
}

acp
  .agent({ name: NAME })
  .onRequest("initialize", () => ({
    protocolVersion: acp.PROTOCOL_VERSION,
    agentInfo: { name: NAME, version: VERSION },
  }))
  .onRequest("session/new", ({ params }) => {
    servers = params.mcpServers;
    return { sessionId: randomUUID(), modes: { currentModeId: "default", availableModes } };
  })
  .onRequest("session/set_mode", () => ({}))
  .onNotification("session/cancel", () => {
    isCancelled = true;
  })
  .onRequest("session/prompt", async ({ params, client }) => {
    const stage = stageFor(params.sessionId, client);
    const [, part] =
      Object.entries({ ...NIGHT, ...DAY }).find(([cue]) => promptText(params.prompt).includes(cue)) ?? [];
    isCancelled = false;
    await (part ? part(stage) : stage.say("I am a script, not a model, and I know only the demo's lines."));
    return { stopReason: isCancelled ? "cancelled" : "end_turn" };
  })
  .connect(
    acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>),
  );
