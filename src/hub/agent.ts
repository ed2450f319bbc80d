import type { SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { AcpLink } from "../harness/acp-link.js";
import { type Offer, optionFor, readConfigOptions } from "../harness/offer.js";
import { textAt } from "../protocol/json.js";

/** What the next daemon needs in order to take over a running agent. */
export interface AgentRecord {
  id: string;
  tokenHash: string;
  /** Up and held. One that is not is ended after a restart, since its start was in the last daemon's memory. */
  ready: boolean;
  launchedFor: string | null;
  /** False from the moment that its level changes until it has confirmed the mode. */
  inMode: boolean;
  /** It has loaded a conversation and has had no prompt since, so any conversation that it sends is old. */
  replaying?: boolean;
  /** How many pieces of work it has that outlive a turn. */
  background?: number;
}

const MAX_OPEN_TOOL_CALLS = 256;

/** A session's running agent. */
export class Agent {
  /** The mode that it last said it is in, by the harness's own name for it. */
  reportedMode: string | undefined;
  /** Settles when the changes of mode that are under way have been made. */
  settling: Promise<void> | undefined;
  /** How often it has widened itself since its last prompt. */
  putBacks = 0;
  /** What it has said of itself. */
  readonly about: { version?: string; reportsSignIn?: boolean; signedIn?: boolean } = {};
  private readonly openToolCalls = new Map<string, ToolCallUpdate>();

  constructor(
    readonly record: AgentRecord,
    readonly link: AcpLink,
    public offer: Offer,
  ) {}

  openToolCall(id: string | undefined): ToolCallUpdate | undefined {
    return id === undefined ? undefined : this.openToolCalls.get(id);
  }

  /** A request names a tool call by id, and may leave out what the updates have said of it. */
  trackToolCall(update: SessionUpdate): void {
    if (update.sessionUpdate !== "tool_call" && update.sessionUpdate !== "tool_call_update") return;
    const { sessionUpdate, rawOutput: _output, ...fields } = update;
    const known = this.openToolCalls.get(fields.toolCallId);
    if (fields.status === "completed" || fields.status === "failed") this.openToolCalls.delete(fields.toolCallId);
    else if (known || sessionUpdate === "tool_call") {
      // The name that a call was opened under is what tells a question from a look-alike, so no update replaces it.
      this.openToolCalls.set(fields.toolCallId, { ...known, ...fields, _meta: known?._meta ?? fields._meta });
    }
    const [oldest] = this.openToolCalls.keys();
    if (oldest !== undefined && this.openToolCalls.size > MAX_OPEN_TOOL_CALLS) this.openToolCalls.delete(oldest);
  }

  /** Takes in a list of options, from an update or a response. */
  takeOptions(holder: unknown): void {
    const configOptions = readConfigOptions(holder);
    if (configOptions.length === 0) return;
    this.offer = { ...this.offer, configOptions };
    this.reportedMode = textAt(optionFor(this.offer, "mode"), "currentValue") ?? this.reportedMode;
  }

  optionValue(id: string): unknown {
    return this.offer.configOptions.find((option) => option.id === id)?.currentValue;
  }
}
