import type { McpServer, SessionUpdate } from "@agentclientprotocol/sdk";
import type { JsonObject } from "../../protocol/json.js";

/** What a client gave for launching agents. These fields may hold secrets, so they are never stored. */
export interface LaunchFields {
  env?: Record<string, string>;
  mcpServers?: McpServer[];
  meta?: JsonObject;
}

/** What only the running daemon knows of a session. Whatever must outlast a restart goes in the record instead. */
export interface Live {
  launchFields: LaunchFields;
  /** The session is working, but has been silent for a long time. */
  stalled: boolean;
  /** The agent repeats one failing tool call. */
  looping: boolean;
  /** The title of the tool call that the agent is at. */
  doing?: string;
  /** The harness is trying a model request again. */
  retrying: boolean;
  /** Set while the conversation is read from the harness. The next agent loads it into this list. */
  replay?: SessionUpdate[];
  /** The files that it works on are being saved or put back, so no turn may begin. It keeps its slot and its agent. */
  waitsForFiles?: boolean;
  /** How many of the session's calls wait for sessions outside its own subtree. */
  waitsOnOthers: number;
}

export const AT_REST: Readonly<Live> = {
  launchFields: {},
  stalled: false,
  looping: false,
  retrying: false,
  waitsOnOthers: 0,
};
