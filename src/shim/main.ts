/** The MCP server that every agent gets. It only carries bytes: the daemon serves the tools. */
import { socketDial } from "../client/connect.js";
import { relayStdio } from "../client/relay.js";

const callerSession = { sessionId: process.env.ACPMUX_SESSION_ID, token: process.env.ACPMUX_SESSION_TOKEN };
const shimId = `${process.env.ACPMUX_AGENT_ID} ${process.pid} ${Date.now()}`;

relayStdio({
  dial: socketDial(process.env),
  opening: () => [
    { method: "initialize", params: { protocolVersion: 1, _meta: { acpmux: { callerSession } } } },
    { method: "_acpmux/mcp", params: { shimId } },
  ],
});
