/** The package's library: the same typed client that the CLI uses. */
export { AcpmuxError, type Reason } from "../protocol/errors.js";
export type { Changes, SessionEvent } from "../protocol/events.js";
export type { Policy, Rules } from "../protocol/levels.js";
export type { MethodName, Params, Result } from "../protocol/methods/index.js";
export type {
  Answers,
  Item,
  PendingRequest,
  PendingRequest as PendingPrompt,
  Row,
  Task,
  TurnResult,
} from "../protocol/rows.js";
export { replyText } from "../transcript/updates.js";
export { Client, type Subscription } from "./client.js";
export { type ConnectOptions, connect } from "./connect.js";
