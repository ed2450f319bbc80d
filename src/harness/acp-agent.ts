import type { ContentBlock, McpServer, SessionUpdate } from "@agentclientprotocol/sdk";
import { dig, type JsonObject, listAt, textAt } from "../protocol/json.js";
import { RPC_CODES, type RpcId } from "../protocol/rpc.js";
import { VERSION } from "../protocol/version.js";
import { clock } from "../system/clock.js";
import { CONVERSATION_UPDATES } from "../transcript/updates.js";
import { AcpLink, AgentError, type Pipe } from "./acp-link.js";
import type { AgentRequest, Family } from "./family.js";
import type { Signal, TurnReport } from "./observer.js";
import { Observer } from "./observer.js";
import { modeIds, type Offer, optionFor, readCommands, readConfigOptions, readOffer } from "./offer.js";
import { OpenToolCalls } from "./open-tool-calls.js";

const PROTOCOL_VERSION = 1;
const COMMANDS_MS = 2000;
/** Only to stop an agent whose list has no end. Codex, with 25 to a page, gets this far at 250,000 conversations. */
const MAX_LIST_PAGES = 10_000;
const INITIALIZE = {
  protocolVersion: PROTOCOL_VERSION,
  clientInfo: { name: "acpmux", version: VERSION },
  // Without this, Claude and Codex ask no questions.
  clientCapabilities: { elicitation: { form: {} } },
};

/** The params that every way of opening a conversation takes. */
export interface Opening {
  cwd: string;
  mcpServers: McpServer[];
  systemPrompt?: { mode: "append"; content: ContentBlock[] };
  _meta?: JsonObject;
}

export type Reopening = "resume" | "load" | "fork";

export interface AgentListener {
  /** Whether the conversation that the agent sends now is an old one, which it repeats on loading it. */
  isReplaying(): boolean;
  update(update: SessionUpdate): void;
  /** An update that says which mode or options the agent is in. `reportedMode` and `offer` have it already. */
  described(update: SessionUpdate): void;
  modeCued(mode: string): void;
  asked(id: RpcId, request: AgentRequest): void;
  withdrew(id: RpcId): void;
  signInReported(): void;
  signalled(signal: Signal): void;
  /** `turn` is the number that was given to `prompt`, perhaps by an earlier daemon. */
  answered(turn: number, report: TurnReport): void;
  /** Whether a prompt that was given to `steer` has gone into the running turn. */
  steered(promptId: string, injected: boolean): void;
  /** A piece of an old conversation, which the agent repeats on loading it. */
  replayed(update: SessionUpdate): void;
}

export interface AgentSetup {
  family: Family;
  pipe: Pipe;
  listener: AgentListener;
  offer: Offer;
  conversationId: string | undefined;
  timeoutMs(name: "startSeconds" | "modeSeconds"): number;
}

/** Some agents answer any change of mode with success, and ignore it. */
export class UnconfirmedMode extends Error {
  override readonly message = "it neither offers that mode nor confirmed it";
}

/** One running agent, in acpmux's words. ACP's own names for what is said to it and by it end here. */
export class AcpAgent {
  offer: Offer;
  /** The mode that it last said it is in, by the harness's own name for it. */
  reportedMode: string | undefined;
  readonly about: { version?: string; reportsSignIn?: boolean; signedIn?: boolean; steers?: boolean } = {};
  private conversationId: string | undefined;
  private capabilities: unknown;
  private readonly link: AcpLink;
  private readonly toolCalls = new OpenToolCalls();
  private readonly observer: Observer;
  /** Set while the observer is told of updates that an earlier daemon has acted on. */
  private recalling = false;
  private onCommands = () => {};

  constructor(private readonly setup: AgentSetup) {
    const { pipe, listener } = setup;
    this.offer = setup.offer;
    this.conversationId = setup.conversationId;
    this.observer = new (setup.family.Observer ?? Observer)((signal) => this.recalling || listener.signalled(signal));
    this.link = new AcpLink(pipe, {
      notified: (method, params) => this.observer.notification(method, params),
      update: (update) => this.takeUpdate(update),
      request: (id, method, params) => {
        const toolCall = this.toolCalls.get(textAt(params, "toolCallId") ?? textAt(params, "toolCall", "toolCallId"));
        listener.asked(id, { method, params, toolCall });
      },
      withdrawn: (id) => listener.withdrew(id),
      signInReported: (signedIn) => {
        this.about.signedIn = signedIn;
        listener.signInReported();
      },
      response: (id, response) => {
        if (String(id).startsWith("steer-"))
          listener.steered(
            String(id).slice("steer-".length),
            !response.error && dig(response.result, "outcome") === "injected",
          );
        const turn = /^turn-(\d+)$/.exec(String(id))?.[1];
        if (turn) listener.answered(Number(turn), this.observer.turnEnded(response, this.toolCalls.all()));
      },
    });
  }

  receive(line: string): void {
    this.link.receive(line);
  }

  /** Takes in an update that an earlier daemon received in the turn that is still open. */
  recall(update: SessionUpdate): void {
    this.recalling = true;
    this.toolCalls.track(update);
    this.observer.update(update);
    this.recalling = false;
  }

  close(why: string): void {
    this.link.close(why);
  }

  async greet(): Promise<void> {
    const greeting = await this.link.call("initialize", INITIALIZE, this.setup.timeoutMs("startSeconds"));
    const version = dig(greeting, "protocolVersion") ?? PROTOCOL_VERSION;
    if (version !== PROTOCOL_VERSION) {
      throw new Error(
        `it speaks ACP version ${JSON.stringify(version).slice(0, 20)}, and acpmux speaks version ${PROTOCOL_VERSION}`,
      );
    }
    this.capabilities = dig(greeting, "agentCapabilities");
    this.about.version = textAt(greeting, "agentInfo", "version");
    this.about.steers = dig(greeting, "_meta", "steering", "supported") === true;
    this.about.reportsSignIn = dig(this.capabilities, "_meta", "authStatus") !== undefined;
    const { authMethod: methodId } = this.setup.family;
    if (methodId && listAt(greeting, "authMethods").some((method) => textAt(method, "id") === methodId))
      await this.link.call("authenticate", { methodId }, this.setup.timeoutMs("startSeconds"));
  }

  /** Resolves with the new conversation's id. */
  async open(opening: Opening): Promise<string> {
    this.conversationId = await this.requestOpening("session/new", opening);
    if (!this.conversationId) throw new Error("it answered session/new without a sessionId");
    return this.conversationId;
  }

  /** Resolves with the id to go on under, or with undefined if the agent lacks that way or refuses it. */
  async reopen(how: Reopening, sessionId: string, opening: Opening): Promise<string | undefined> {
    if (!dig(this.capabilities, ...(how === "load" ? ["loadSession"] : ["sessionCapabilities", how]))) return undefined;
    try {
      const given = await this.requestOpening(`session/${how}`, { ...opening, sessionId });
      this.conversationId = how === "fork" ? given : sessionId;
      return this.conversationId;
    } catch (error) {
      if (error instanceof AgentError && error.code !== undefined && !error.needsSignIn) return undefined;
      throw error;
    }
  }

  async setTitle(title: string): Promise<void> {
    await this.link.call(
      "session/set_title",
      { sessionId: this.conversationId, title },
      this.setup.timeoutMs("modeSeconds"),
    );
  }

  /** Resolves once it has listed its commands, or has had time to. */
  commandsListed(): Promise<void> {
    if (this.offer.commands || !this.about.version) return Promise.resolve();
    return new Promise((resolve) => {
      this.onCommands = resolve;
      clock.after(COMMANDS_MS, resolve);
    });
  }

  /** The request's id comes from `turn`, so that the next daemon knows the response when it comes. */
  prompt(turn: number, prompt: ContentBlock[]): void {
    this.observer.turnBegan();
    this.link.begin(`turn-${turn}`, "session/prompt", { sessionId: this.conversationId, prompt });
  }

  steer(promptId: string, prompt: ContentBlock[]): void {
    const _meta = { steering: { idleBehavior: "promptRequired" } };
    this.link.begin(`steer-${promptId}`, "_session/steering", { sessionId: this.conversationId, prompt, _meta });
  }

  /** Undefined if it does not list its conversations. */
  async conversationsIn(
    cwd: string,
  ): Promise<{ nativeId: string; title: string; updatedAt: number | null }[] | undefined> {
    if (!dig(this.capabilities, "sessionCapabilities", "list")) return undefined;
    const found: unknown[] = [];
    let cursor: string | undefined;
    const followed = new Set<string | undefined>();
    // Codex pages through every folder's conversations and only then filters, so an empty page is not the end.
    do {
      if (followed.has(cursor) || followed.size === MAX_LIST_PAGES)
        throw new Error("its list of conversations does not end");
      followed.add(cursor);
      const result = await this.link.call("session/list", { cwd, cursor }, this.setup.timeoutMs("startSeconds"));
      found.push(...listAt(result, "sessions").filter((each) => textAt(each, "cwd") === cwd));
      cursor = textAt(result, "nextCursor");
    } while (cursor);
    return found.map((each) => ({
      nativeId: textAt(each, "sessionId") ?? "",
      title: textAt(each, "title") ?? "",
      updatedAt: Date.parse(textAt(each, "updatedAt") ?? "") || null,
    }));
  }

  cancel(): void {
    this.observer.cancelSent();
    this.link.notify("session/cancel", { sessionId: this.conversationId });
  }

  respond(id: RpcId, result: unknown): void {
    this.link.respond(id, result);
  }

  refuseUnknown(id: RpcId, { method }: AgentRequest): void {
    this.link.refuse(id, RPC_CODES.methodNotFound, `acpmux does not serve ${method}`);
  }

  /** Throws unless the agent accepts the mode and says nothing to the contrary. One that it never offered, it must confirm. */
  async setMode(mode: string): Promise<void> {
    const option = optionFor(this.offer, "mode");
    this.reportedMode = undefined;
    // The option is preferred, because its response says what mode the agent is really in.
    await (option ? this.setOption(option.id, mode) : this.configure("session/set_mode", { modeId: mode }));
    if (this.reportedMode === undefined && !modeIds(this.offer).includes(mode)) throw new UnconfirmedMode();
    this.reportedMode ??= mode;
    if (this.reportedMode !== mode) throw new Error(`it stayed in ${this.reportedMode}`);
  }

  setModel(model: string): Promise<void> {
    const option = optionFor(this.offer, "model");
    if (!option) this.observer.model = undefined;
    return option ? this.setOption(option.id, model) : this.configure("session/set_model", { modelId: model });
  }

  setOption(configId: string, value: string | boolean): Promise<void> {
    const typed = typeof value === "boolean" ? { type: "boolean", value } : { value };
    return this.configure("session/set_config_option", { configId, ...typed });
  }

  optionValue(id: string): unknown {
    return this.offer.configOptions.find((option) => option.id === id)?.currentValue;
  }

  private async configure(method: string, params: JsonObject): Promise<void> {
    const all = { sessionId: this.conversationId, ...params };
    await this.link.call(method, all, this.setup.timeoutMs("modeSeconds"), (result) => this.takeOptions(result));
  }

  private async requestOpening(method: string, params: Opening & { sessionId?: string }): Promise<string | undefined> {
    for (const server of params.mcpServers) {
      const type = textAt(server, "type") ?? "";
      if ((type === "http" || type === "sse") && !dig(this.capabilities, "mcpCapabilities", type))
        throw new Error(`it cannot reach MCP servers over ${type}, as "${server.name}" needs`);
    }
    const result = await this.link.call(method, { ...params }, this.setup.timeoutMs("startSeconds"), (opened) => {
      this.offer = { ...readOffer(opened), commands: this.offer.commands };
      this.takeOptions(opened);
      if (!optionFor(this.offer, "model")) this.observer.model = textAt(opened, "models", "currentModelId");
      this.reportedMode = textAt(opened, "modes", "currentModeId") ?? this.reportedMode;
    });
    return textAt(result, "sessionId");
  }

  private takeUpdate(update: SessionUpdate): void {
    const { family, listener } = this.setup;
    const cue = family.modeCue?.(update);
    if (cue !== undefined) listener.modeCued(cue);
    else if (update.sessionUpdate === "current_mode_update" || update.sessionUpdate === "config_option_update") {
      this.takeOptions(update);
      this.reportedMode = textAt(update, "currentModeId") ?? this.reportedMode;
      listener.described(update);
    } else if (listener.isReplaying() && CONVERSATION_UPDATES.includes(update.sessionUpdate)) listener.replayed(update);
    else {
      if (update.sessionUpdate === "available_commands_update") {
        this.offer = { ...this.offer, commands: readCommands(update) };
        this.onCommands();
      }
      this.toolCalls.track(update);
      listener.update(update);
      this.observer.update(update);
    }
  }

  private takeOptions(holder: unknown): void {
    const configOptions = readConfigOptions(holder);
    if (configOptions.length === 0) return;
    this.offer = { ...this.offer, configOptions };
    this.reportedMode = textAt(optionFor(this.offer, "mode"), "currentValue") ?? this.reportedMode;
  }
}
