/** How each harness's model API is read and answered, as far as the tests need. */
import { randomUUID } from "node:crypto";

const newId = (prefix) => `${prefix}_${randomUUID().replaceAll("-", "")}`;
const textOf = (content) => (typeof content === "string" ? content : content.map((part) => part.text ?? "").join("\n"));
const touch = (path) => ({ command: `touch ${path}`, description: "Make a file" });

function stream(response, events, last = "") {
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(
    events.map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`).join("") +
      last,
  );
}

function whole(response, value) {
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(value));
}

const anthropic = {
  path: /\/v1\/messages(\?|$)/,
  prompts: ({ messages }) => messages.filter(({ role }) => role === "user").map(({ content }) => textOf(content)),
  isTurn: (body) => body.tools?.length > 0 && !anthropic.prompts(body).join().includes("SUGGESTION MODE"),
  lastResult: ({ messages }) =>
    textOf(messages.flatMap(({ content }) => content).findLast(({ type }) => type === "tool_result").content),
  reply(
    response,
    body,
    { text, write, mcp, server = "acpmux", tool = write ? "Bash" : `mcp__${server}__${mcp}`, input = touch(write) },
  ) {
    const block = text ? { type: "text", text } : { type: "tool_use", id: newId("toolu"), name: tool, input };
    const ending = { stop_reason: text ? "end_turn" : "tool_use", stop_sequence: null };
    const usage = { input_tokens: 100, output_tokens: 10 };
    const message = { id: newId("msg"), type: "message", role: "assistant", model: body.model, usage };
    if (!body.stream) return whole(response, { ...message, ...ending, content: [block] });
    const delta = text
      ? { type: "text_delta", text }
      : { type: "input_json_delta", partial_json: JSON.stringify(input) };
    stream(response, [
      { type: "message_start", message: { ...message, content: [] } },
      { type: "content_block_start", index: 0, content_block: { ...block, ...(text ? { text: "" } : { input: {} }) } },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: ending, usage },
      { type: "message_stop" },
    ]);
  },
};

const openAiResponses = {
  path: /\/responses$/,
  prompts: ({ input }) => input.filter(({ role }) => role === "user").map(({ content }) => textOf(content)),
  isTurn: (body) => !body.text?.format,
  lastResult: ({ input }) => textOf(input.findLast(({ output }) => output).output),
  reply(response, _body, { text, write, mcp, server = "acpmux", tool = mcp, input }) {
    const call = write
      ? {
          type: "custom_tool_call",
          name: "apply_patch",
          input: `*** Begin Patch\n*** Add File: ${write}\n+made\n*** End Patch`,
        }
      : { type: "function_call", name: tool, namespace: mcp && `mcp__${server}`, arguments: JSON.stringify(input) };
    const message = { type: "message", role: "assistant", id: newId("msg"), content: [{ type: "output_text", text }] };
    const typing = [
      { type: "response.output_item.added", item: { ...message, content: [] } },
      { type: "response.output_text.delta", delta: text },
    ];
    const id = newId("resp");
    stream(response, [
      { type: "response.created", response: { id } },
      ...(text ? typing : []),
      { type: "response.output_item.done", item: text ? message : { ...call, call_id: newId("call") } },
      {
        type: "response.completed",
        response: { id, usage: { input_tokens: 100, output_tokens: 10, total_tokens: 110 } },
      },
    ]);
  },
};

const gemini = {
  path: /:(streamG|g)enerateContent/,
  prompts: ({ contents }) => contents.filter(({ role }) => role === "user").map(({ parts }) => textOf(parts)),
  isTurn: (body) => body.tools?.length > 0,
  lastResult({ contents }) {
    const { response } = contents
      .flatMap(({ parts }) => parts)
      .findLast((part) => part.functionResponse).functionResponse;
    return response.output ?? response.error;
  },
  reply(
    response,
    body,
    { text, write, mcp, tool = write ? "run_shell_command" : `mcp_acpmux_${mcp}`, input = touch(write) },
  ) {
    const part = text ? { text } : { functionCall: { id: newId("call"), name: tool, args: input } };
    const usageMetadata = { promptTokenCount: 100, candidatesTokenCount: 10, totalTokenCount: 110 };
    const answer = { candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }], usageMetadata };
    if (body.url.includes("stream")) stream(response, [answer]);
    else whole(response, answer);
  },
};

const chatCompletions = {
  path: /\/chat\/completions$/,
  prompts: anthropic.prompts,
  isTurn: (body) => body.tools?.length > 0,
  lastResult: ({ messages }) => textOf(messages.findLast(({ role }) => role === "tool").content),
  reply(response, { model }, { text, write, mcp, tool = write ? "bash" : `acpmux_${mcp}`, input = touch(write) }) {
    const call = {
      index: 0,
      id: newId("call"),
      type: "function",
      function: { name: tool, arguments: JSON.stringify(input) },
    };
    const base = { id: newId("chat"), object: "chat.completion.chunk", model };
    const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };
    const chunks = [
      {
        ...base,
        choices: [{ index: 0, delta: { role: "assistant", ...(text ? { content: text } : { tool_calls: [call] }) } }],
      },
      { ...base, choices: [{ index: 0, delta: {}, finish_reason: text ? "stop" : "tool_calls" }], usage },
    ];
    stream(response, chunks, "data: [DONE]\n\n");
  },
};

export const FORMATS = [anthropic, openAiResponses, gemini, chatCompletions];
