/**
 * How each harness's model API is read and answered, as far as the tests need. A step is one reply of the model:
 * `{text, stop?}`, `{tool, input}`, `{mcp, server?, input}`, `{run: COMMAND}`, `{write: FILE}`, or a failure,
 * `{status, message?, code?, headers?}`. Any of them may give `usage: {input, cached, output}`.
 */
import { randomUUID } from "node:crypto";

const newId = (prefix) => `${prefix}_${randomUUID().replaceAll("-", "")}`;
const textOf = (content) => (typeof content === "string" ? content : content.map((part) => part.text ?? "").join("\n"));
const shell = ({ run, write, input }) =>
  run || write ? { command: run ?? `touch ${write}`, description: "A command", ...input } : input;
const tokens = (usage) => ({ input: 100, cached: 0, output: 10, ...usage });

function stream(response, events, last = "") {
  if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(
    events.map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`).join("") +
      last,
  );
}

function whole(response, value, status = 200, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(value));
}

export function fail(response, { status, message = `Scripted failure ${status}`, code, headers, more }) {
  const type =
    code ??
    { 400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error" }[status] ??
    "overloaded_error";
  const isGemini = response.req.url.includes("enerateContent");
  whole(
    response,
    { type: "error", error: { type, code: isGemini ? status : type, message, ...more } },
    status,
    headers,
  );
}

const anthropic = {
  path: /\/v1\/messages(\?|$)/,
  prompts: ({ messages }) => messages.filter(({ role }) => role === "user").map(({ content }) => textOf(content)),
  isTurn: (body) => body.tools?.length > 0 && !anthropic.prompts(body).join().includes("SUGGESTION MODE"),
  tools: (body) => body.tools.map(({ name }) => name),
  lastResult: ({ messages }) =>
    textOf(messages.flatMap(({ content }) => content).findLast(({ type }) => type === "tool_result").content),
  reply(response, body, step) {
    const { text, run, write, mcp, server = "acpmux", tool = run || write ? "Bash" : `mcp__${server}__${mcp}` } = step;
    const input = shell(step);
    const block = text ? { type: "text", text } : { type: "tool_use", id: newId("toolu"), name: tool, input };
    const stop = { cut: "max_tokens", refusal: "refusal" }[step.stop];
    const ending = { stop_reason: stop ?? (text ? "end_turn" : "tool_use"), stop_sequence: null };
    const used = tokens(step.usage);
    const usage = { input_tokens: used.input, cache_read_input_tokens: used.cached, output_tokens: used.output };
    const message = { id: newId("msg"), type: "message", role: "assistant", model: body.model, usage };
    if (!body.stream) return whole(response, { ...message, ...ending, content: [block] });
    const delta = text
      ? { type: "text_delta", text }
      : { type: "input_json_delta", partial_json: JSON.stringify(input) };
    stream(response, [
      { type: "message_start", message: { ...message, usage: { ...usage, output_tokens: 1 }, content: [] } },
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
  tools: (body) =>
    body.tools.flatMap(({ name, type, tools }) => tools?.map((inner) => `${name}.${inner.name}`) ?? name ?? type),
  lastResult: ({ input }) => textOf(input.findLast(({ output }) => output).output),
  reply(response, _body, step) {
    const { text, run, write, mcp, server = "acpmux", tool = run ? "exec_command" : mcp } = step;
    const { patch = write && `*** Add File: ${write}\n+made` } = step;
    const input = run ? { cmd: run, ...step.input } : step.input;
    const call = patch
      ? { type: "custom_tool_call", name: "apply_patch", input: `*** Begin Patch\n${patch}\n*** End Patch` }
      : {
          type: "function_call",
          name: tool,
          namespace: mcp ? `mcp__${server}` : step.namespace,
          arguments: JSON.stringify(input),
        };
    const message = { type: "message", role: "assistant", id: newId("msg"), content: [{ type: "output_text", text }] };
    const typing = [
      { type: "response.output_item.added", item: { ...message, content: [] } },
      { type: "response.output_text.delta", delta: text },
    ];
    const id = newId("resp");
    const { input: fresh, cached, output } = tokens(step.usage);
    const usage = {
      input_tokens: fresh + cached,
      input_tokens_details: { cached_tokens: cached },
      output_tokens: output,
      total_tokens: fresh + cached + output,
    };
    if (step.failed) return stream(response, [{ type: "response.failed", response: { id, error: step.failed } }]);
    stream(response, [
      { type: "response.created", response: { id } },
      ...(text ? typing : []),
      { type: "response.output_item.done", item: text ? message : { ...call, call_id: newId("call") } },
      { type: "response.completed", response: { id, usage } },
    ]);
  },
};

const gemini = {
  path: /:(streamG|g)enerateContent/,
  prompts: ({ contents }) => contents.filter(({ role }) => role === "user").map(({ parts }) => textOf(parts)),
  isTurn: (body) => body.tools?.[0]?.functionDeclarations?.length > 0,
  tools: (body) => body.tools.flatMap(({ functionDeclarations }) => functionDeclarations.map(({ name }) => name)),
  lastResult({ contents }) {
    const { response } = contents
      .flatMap(({ parts }) => parts)
      .findLast((part) => part.functionResponse).functionResponse;
    return response.output ?? response.error;
  },
  reply(response, body, step) {
    const { text, run, write, mcp, tool = run || write ? "run_shell_command" : `mcp_acpmux_${mcp}` } = step;
    const part = text ? { text } : { functionCall: { id: newId("call"), name: tool, args: shell(step) } };
    const { input, cached, output } = tokens(step.usage);
    const usageMetadata = {
      promptTokenCount: input + cached,
      cachedContentTokenCount: cached,
      candidatesTokenCount: output,
      totalTokenCount: input + cached + output,
    };
    const finishReason = { cut: "MAX_TOKENS", refusal: "SAFETY" }[step.stop] ?? "STOP";
    const answer = { candidates: [{ content: { role: "model", parts: [part] }, finishReason }], usageMetadata };
    if (body.url.includes("stream")) stream(response, [answer]);
    else whole(response, answer);
  },
};

const chatCompletions = {
  path: /\/chat\/completions$/,
  prompts: anthropic.prompts,
  isTurn: (body) => body.tools?.length > 0,
  tools: (body) => body.tools.map((tool) => tool.function.name),
  lastResult: ({ messages }) => textOf(messages.findLast(({ role }) => role === "tool").content),
  reply(response, { model }, step) {
    const { text, run, write, mcp, tool = run || write ? "bash" : `acpmux_${mcp}` } = step;
    const call = {
      index: 0,
      id: newId("call"),
      type: "function",
      function: { name: tool, arguments: JSON.stringify(shell(step)) },
    };
    const base = { id: newId("chat"), object: "chat.completion.chunk", model };
    const { input, cached, output } = tokens(step.usage);
    const usage = {
      prompt_tokens: input + cached,
      prompt_tokens_details: { cached_tokens: cached },
      completion_tokens: output,
      total_tokens: input + cached + output,
    };
    const reason = { cut: "length", refusal: "content_filter" }[step.stop] ?? (text ? "stop" : "tool_calls");
    const chunks = [
      {
        ...base,
        choices: [{ index: 0, delta: { role: "assistant", ...(text ? { content: text } : { tool_calls: [call] }) } }],
      },
      { ...base, choices: [{ index: 0, delta: {}, finish_reason: reason }], usage },
    ];
    stream(response, chunks, "data: [DONE]\n\n");
  },
};

export const FORMATS = [anthropic, openAiResponses, gemini, chatCompletions];
