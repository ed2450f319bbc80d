/** Replies in the providers' shapes. Unless told otherwise, each is of 1,000 tokens in, 600 of them cached, and 50 out. */

export const TEXT = 'Grüße, "}{" \\ and more.';
export const TOKENS = { input: 1000, cached: 600, cacheWritten: 0, output: 50 };

export function sse(events) {
  const frame = (event) =>
    `${event.type ? `event: ${event.type}\n` : ""}data: ${event === "[DONE]" ? event : JSON.stringify(event)}\n\n`;
  return events.map(frame).join("");
}

const CLAUDE_USAGE = { input_tokens: 400, cache_read_input_tokens: 600, output_tokens: 50 };

export function message(usage = CLAUDE_USAGE, model = "claude-sonnet-4-5-20250929") {
  const content = [{ type: "text", text: TEXT }];
  return { id: "msg_1", type: "message", role: "assistant", model, content, stop_reason: "end_turn", usage };
}

export function messageEvents(first = { ...CLAUDE_USAGE, output_tokens: 1 }, last = { output_tokens: 50 }) {
  return [
    { type: "message_start", message: { ...message(first), content: [], stop_reason: null } },
    { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
    { type: "ping" },
    { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: TEXT } },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "end_turn", stop_sequence: null }, usage: last },
    { type: "message_stop" },
  ];
}

export const RESPONSE = {
  ...{ id: "resp_1", object: "response", model: "gpt-5", status: "completed", error: null },
  output: [{ type: "message", role: "assistant", content: [{ type: "output_text", text: TEXT }] }],
  usage: {
    ...{ input_tokens: 1000, input_tokens_details: { cached_tokens: 600 }, total_tokens: 1050 },
    ...{ output_tokens: 50, output_tokens_details: { reasoning_tokens: 30 } },
  },
};

export const RESPONSE_EVENTS = [
  { type: "response.created", response: { ...RESPONSE, status: "in_progress", output: [], usage: null } },
  { type: "response.output_text.delta", delta: TEXT },
  { type: "response.completed", response: RESPONSE },
];

export const CHAT_USAGE = {
  ...{ prompt_tokens: 1000, prompt_tokens_details: { cached_tokens: 600 }, total_tokens: 1050 },
  ...{ completion_tokens: 50, completion_tokens_details: { reasoning_tokens: 30 } },
};

export function completion(usage = CHAT_USAGE, model = "gpt-5") {
  const choices = [{ index: 0, message: { role: "assistant", content: TEXT }, finish_reason: "stop" }];
  return { id: "chat_1", object: "chat.completion", model, choices, usage };
}

export function chunks(last = { choices: [], usage: CHAT_USAGE }) {
  const chunk = { id: "chat_1", object: "chat.completion.chunk", model: "gpt-5", usage: null };
  return [
    { ...chunk, choices: [{ index: 0, delta: { role: "assistant", content: TEXT }, finish_reason: null }] },
    { ...chunk, choices: [{ index: 0, delta: {}, finish_reason: "stop" }], ...last },
    "[DONE]",
  ];
}

const candidate = (text, finishReason?) => [{ content: { role: "model", parts: [{ text }] }, finishReason }];

export const GEMINI = {
  candidates: candidate(TEXT, "STOP"),
  modelVersion: "gemini-2.5-pro",
  usageMetadata: {
    ...{ promptTokenCount: 900, toolUsePromptTokenCount: 100, cachedContentTokenCount: 600 },
    ...{ candidatesTokenCount: 20, thoughtsTokenCount: 30, totalTokenCount: 1050 },
  },
};

export const GEMINI_EVENTS = [
  { ...GEMINI, candidates: candidate(TEXT), usageMetadata: { promptTokenCount: 900, totalTokenCount: 900 } },
  { ...GEMINI, candidates: candidate("", "STOP") },
];
