import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { onTestFinished } from "vitest";

/** The official MCP client, on the server that the daemon gave this agent, launched as a harness would launch it. */
export async function toolsOf(agent) {
  const { command, args, env } = agent.opened.mcpServers.find(({ name }) => name === "acpmux");
  const given = env.length > 0 ? Object.fromEntries(env.map(({ name, value }) => [name, value])) : agent.env;
  const client = new Client({ name: "test", version: "0" });
  await client.connect(new StdioClientTransport({ command, args, env: given }));
  onTestFinished(() => client.close());
  const call = async (name, input = {}) =>
    JSON.parse((await client.callTool({ name, arguments: input })).content[0].text);
  return { client, call };
}
