import type { McpServer, SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { Level } from "../authority/standing.js";
import type { Price } from "../meter/prices.js";
import type { Route } from "../meter/wire.js";
import type { JsonObject } from "../protocol/json.js";
import type { ModeTable, RuleKind } from "../protocol/levels.js";
import type { Environment } from "../system/home.js";
import type { Ask } from "./ask.js";
import type { Luggage } from "./needs/luggage.js";
import type { Observer } from "./observer.js";
import type { Offer } from "./offer.js";

type ModeAndToggle = Pick<Level, "mode" | "toggle">;

export interface AgentRequest {
  method: string;
  params: JsonObject;
  /** The open tool call that the request names, as the agent's updates have described it. */
  toolCall?: ToolCallUpdate;
}

export interface LaunchContext {
  /** The mode that the agent must be in from its first moment. */
  mode: string | null;
  model: string | null;
  /** A rule restricts its reads, so it must ask before each one. */
  asksForReads: boolean;
  /** A file that holds the mode that the session is in at any moment, if the family wants one. */
  modeFile: string;
  /** The `_meta` that the client gave. Whatever the launch returns is laid over it. */
  meta: JsonObject;
  env: Record<string, string>;
  /** Our own MCP server, with the variables that it needs. */
  server: { name: string; command: string; args: string[]; env: Record<string, string> };
  /** The command for one of acpmux's own programs, where the agent runs. */
  ownCommand(program: "claude-hook"): string[];
  getsTools: boolean;
  /** Writes a file for the harness to read, and returns its path. */
  writeFile(name: string, content: string): string;
}

export interface Launch {
  args?: string[];
  env?: Record<string, string>;
  /** `_meta` for opening the session. */
  meta?: JsonObject;
  /** In place of the usual entry for our MCP server. */
  mcpServers?: McpServer[];
}

export interface TrafficContext {
  /** The person's environment, and a file of theirs. A relative path is in their home. */
  env: Environment;
  read: ReadFile;
  /** The session's folder and each one above it. A sandbox has none. */
  folders: string[];
  /** A file of the project. It gives nothing for a sandbox, which could name a server of its own there. */
  readInProject: ReadFile;
}

export interface ModelRoute extends Route {
  /** The tokens of a sign-in that the harness refreshes by itself. */
  signIn?: { access: string; others: string[] };
  /** The harness needs more of the upstream's host than its models, so a sandbox reaches it until a budget is used up. */
  isAlsoCalledDirectly?: boolean;
}

/** The agent's launch so far. */
export interface RedirectContext {
  env: Record<string, string>;
  meta: JsonObject | undefined;
  /** Writes the session's one file of settings, which no other user can read, and returns its path. */
  writeSettings(settings: JsonObject): string;
}

export type Redirect = Omit<Launch, "mcpServers">;

/** Where a harness sends its model requests, and how to send them through the meter instead. */
export interface ModelTraffic {
  routes: ModelRoute[];
  /** Keys that the harness has and does not use. A sandbox gets stand-ins for them, which no route turns back. */
  otherKeys?: string[];
  /** The secrets of sign-ins that no route carries. Only a sandbox that is to have no sign-in goes without them. */
  otherTokens?: string[];
  /** `urls` has each route's new base URL by its name. The result is laid over the launch. */
  redirect(urls: Record<string, string>, launch: RedirectContext): Redirect;
  /** The harness asks its model for a new conversation's title past the routes, unless it has been given one. */
  needsTitle?: boolean;
  /** False for a model whose requests go past the routes. Absent, all go by them. */
  carries?(model: string | null): boolean;
  /** The prices that the harness's own settings give, by the provider's name for each model. */
  prices?: Record<string, Price>;
}

/** What a harness needs in a sandbox. Paths are relative to the user's home. */
export interface SandboxNeeds {
  /** The addresses of its model and its sign-in. `read` gives a file of the user's, which no sandbox can have written. */
  endpoints(env: Environment, read: ReadFile): string[];
  /** Hosts that it calls by itself and works without, such as for telemetry. Nobody is asked about them. */
  quiet?: readonly string[];
  /** The names of its own variables. A name may end in `*`. */
  variables(env: Environment, read: ReadFile): string[];
  env?: Record<string, string>;
  /** The harness's settings, instructions and skills, which a sandbox reads in place. */
  shared: readonly string[];
  /** Brings in the rest: copies of its settings, and what those name. */
  carry?(luggage: Luggage): void;
  signIn?: string;
  /** The fields of that file that are its own sign-in, where it keeps other services' tokens there too. */
  signInFields?: readonly string[];
}

export type ReadFile = (path: string) => string | undefined;

/** What is particular to one kind of harness. Everything left out is plain ACP. */
export interface Family {
  name: string;
  modes: ModeTable;
  /** The names of the files and folders that configure it. An edit to one can make it run code, or stop it asking. */
  settingsFiles: readonly string[];
  /** The variables that it sets in its own shells. An agent that inherited one would take itself to be nested. */
  shellMarkers: readonly string[];
  argv?: string[];
  /** The pinned npm package that `harness install` fetches. */
  package?: string;
  /** The arguments by which its program signs in, and a variable that takes a key instead. */
  signIn?: { args: string[]; variable?: string };
  /** The method to `authenticate` by before a session is opened, if the agent offers it. */
  authMethod?: string;
  /** Every tool that it offers its model. A live test fails on any other, so that a new one is looked at. */
  tools?: Record<"harmless" | "asks" | "off", readonly string[]>;
  /** For each kind of rule that cannot bind all that it says, why not. */
  ruleGaps?: Partial<Record<RuleKind, string>>;
  /** The harness can be launched so that it asks before it reads. */
  canAskForReads?: true;
  wantsModeFile?: true;
  /** Left out where that is not known. */
  reportsCost?: boolean;
  /** The harness keeps a running total of tokens, its subagents' included, and that settles every estimate. */
  talliesTokens?: true;
  /** The harness's running total of cost goes on when a conversation is resumed or forked. */
  keepsCostTotal?: true;
  Observer?: typeof Observer;
  /** Undefined where the person's sign-in cannot go through the meter. */
  traffic?(context: TrafficContext): ModelTraffic | undefined;
  sandbox?: SandboxNeeds;
  /** A denied request ends its turn, so the reason is its next prompt. */
  denialEndsTurn?: true;
  /** A prompt whose first model request fails leaves no trace in its conversation. */
  forgetsUnansweredPrompt?: true;
  /** The arguments by which its program opens a conversation in its own terminal. */
  terminalArgs?(conversationId: string): string[];
  /** The harness takes an addition to its system prompt when a conversation is opened. */
  takesSystemPrompt?: true;
  /** Changes whatever the harness would expand in the middle of a text, such as the name of a file to include. */
  escapePrompt?(text: string, offer: Offer): string;
  /** The harness lists its commands a moment after it has opened a conversation, and `escapePrompt` needs them. */
  listsCommandsLate?: true;
  /** The harness lists no more than this many of a folder's conversations, however it is paged. */
  listsAtMost?: number;
  launch?(context: LaunchContext): Launch;
  /**
   * Whether an agent launched for one mode must be replaced to be in another: `now` if it would be too wide
   * meanwhile, `later` if it is only too narrow, so that its turn may finish first.
   */
  relaunch?(launchedFor: string | null, wanted: ModeAndToggle, offered: string[]): "now" | "later" | undefined;
  /** For a mode of ours that is a way of launching: what the harness itself calls the mode that it is then in. */
  harnessMode?(mode: string): string;
  /** The config option that holds the family's toggle, where that is not a mode. */
  toggleOption?: { id: string; off: string };
  /** Reads the requests that are its own. Undefined leaves one to plain ACP. */
  read?(request: AgentRequest): Ask | undefined;
  /** An update that hints at a mode. A model could have written it, so it is only ever a cue to set the mode again. */
  modeCue?(update: SessionUpdate): string | undefined;
}

export const NO_MODES: ModeTable = { asking: [], edits: [], auto: [], full: [], toggles: [] };
