import { type CallToolResult, Server, type Tool, type Transport } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { hashSecret } from "../identity/tokens.js";
import { AcpmuxError, asAcpmuxError } from "../protocol/errors.js";
import { jsonSchemaOf, methodEntries } from "../protocol/methods/index.js";
import { didYouMean } from "../protocol/validate.js";
import { VERSION } from "../protocol/version.js";
import type { Connection } from "./connection.js";

type CallMethod = (
  method: string,
  params: unknown,
  tool: { callKey: string; cancelled: AbortSignal },
) => Promise<unknown>;

/** Limits and patterns are checked anyway, and a refusal explains them; a model need not read them every turn. */
const UNSPOKEN = new Set([
  "minLength",
  "maxLength",
  "pattern",
  "propertyNames",
  "minimum",
  "maximum",
  "exclusiveMinimum",
  "maxItems",
]);

function forModel(schema: unknown): Tool["inputSchema"] {
  const isNoise = (key: string, value: unknown) =>
    UNSPOKEN.has(key) || (key === "additionalProperties" && JSON.stringify(value) === "{}");
  return JSON.parse(JSON.stringify(schema, (key, value) => (isNoise(key, value) ? undefined : value)));
}

const offered = methodEntries().flatMap(([method, { tool, toolRequires, summary, params }]) => {
  if (!tool) return [];
  // Claude hides a tool until it is searched for, unless the tool says otherwise.
  const _meta = { "anthropic/alwaysLoad": true };
  return [
    {
      method,
      tool: {
        name: tool,
        description: summary,
        inputSchema: forModel({ ...jsonSchemaOf(params), ...(toolRequires && { required: toolRequires }) }),
        _meta,
      },
    },
  ];
});
const tools: Tool[] = offered.map(({ tool }) => tool);

/** From here on the connection speaks MCP, as the session that it has proved to be. */
export function serveTools(connection: Connection, shimId: string, callMethod: CallMethod): void {
  const transport: Transport = {
    start: async () => {},
    send: async (message) => connection.outlet.send(JSON.stringify(message)),
    close: async () => transport.onclose?.(),
  };
  const handle = serveStdio(() => toolServer(shimId, callMethod), { transport });
  connection.keep("mcp", () => void handle.close());
  connection.divert = (text) => {
    try {
      transport.onmessage?.(JSON.parse(text));
    } catch {
      connection.peer.refuse(null, new AcpmuxError("request.invalid", "That line is not an MCP message."));
    }
  };
}

/**
 * Gemini adds `wait_for_previous` to every tool, for its own use. The handlers refuse the others with a reason that
 * names the rule.
 */
const LET_THROUGH = ["wait_for_previous", "env", "mcpServers", "_meta", "answeredBy"];

/** An argument that was dropped without a word would look, to the model, as if it had been obeyed. */
function assertKnown({ name, inputSchema }: Tool, given: string[]): void {
  const known = Object.keys(inputSchema.properties ?? {});
  const unknown = given.find((each) => !known.includes(each) && !LET_THROUGH.includes(each));
  if (unknown === undefined) return;
  const hint = didYouMean(unknown, known) || ` It takes ${known.join(", ") || "none"}.`;
  throw new AcpmuxError(
    "request.invalid",
    `${name} has no argument "${unknown.slice(0, 100)}", so nothing was done.${hint}`,
  );
}

function toolServer(shimId: string, callMethod: CallMethod): Server {
  const server = new Server({ name: "acpmux", version: VERSION }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", () => ({ tools }));
  server.setRequestHandler("tools/call", async ({ params }, { mcpReq }): Promise<CallToolResult> => {
    const asText = (value: unknown) => [{ type: "text" as const, text: JSON.stringify(value) }];
    try {
      const { method, tool } = offered.find(({ tool }) => tool.name === params.name) ?? {};
      if (!method || !tool)
        throw new AcpmuxError("method.not_found", `The tools are ${tools.map(({ name }) => name).join(", ")}.`);
      // Some models write null for an argument that they mean to leave out.
      const given = Object.entries(params.arguments ?? {}).filter(([, value]) => value !== null);
      assertKnown(
        tool,
        given.map(([name]) => name),
      );
      const callKey = hashSecret(`${shimId} ${mcpReq.id}`).slice(0, 22);
      return {
        content: asText(await callMethod(method, Object.fromEntries(given), { callKey, cancelled: mcpReq.signal })),
      };
    } catch (error) {
      const { reason, message } = asAcpmuxError(error);
      return { isError: true, content: asText({ error: { reason, message } }) };
    }
  });
  return server;
}
