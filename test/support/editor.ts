import { EventEmitter, once } from "node:events";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import schema from "@agentclientprotocol/sdk/schema/v1/schema.json" with { type: "json" };
import Ajv from "ajv/dist/2020.js";
import { expect, onTestFinished } from "vitest";
import { LineBuffer, splitLines } from "../../src/system/lines.js";

const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema(schema, "acp");

/** What is wrong with a message's params or result, by the SDK's own schema for that method. */
function faultsOf(method, isResponse, value) {
  const [name] =
    Object.entries(schema.$defs).find(
      ([name, type]) => type["x-method"] === method && name.endsWith("Response") === isResponse,
    ) ?? [];
  if (!name) return [`${method} is not in ACP v1`];
  return ajv.validate(`acp#/$defs/${name}`, value) ? [] : [`${name}: ${ajv.errorsText()} in ${JSON.stringify(value)}`];
}

/** The official ACP client on `acpmux acp`. The test fails if anything that it is sent is not valid ACP v1. */
export async function openEditor(rig, args = [], options = {}) {
  const child = rig.spawn(["acp", ...args], options);
  const changes = new EventEmitter();
  const editor = {
    child,
    updates: [],
    dialogs: [],
    text: () => editor.updates.map(({ content }) => content?.text ?? "").join(""),
  };
  const dialog = ({ params, signal }) =>
    new Promise((answer) => {
      editor.dialogs.push({ ...params, answer, signal });
      changes.emit("change");
    });
  const methods = new Map();
  const faults = [];
  const check = (line) => {
    const { id, method, params, result } = JSON.parse(line);
    if (method || result) faults.push(...faultsOf(method ?? methods.get(id), !method, params ?? result));
  };
  const lines = new LineBuffer(
    Number.POSITIVE_INFINITY,
    (bytes) => splitLines(bytes).forEach(check),
    () => {},
  );
  const stream = acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout));
  child.stdout.on("data", (chunk) => lines.push(chunk));
  const noting = new TransformStream({
    transform(message, controller) {
      if (message.method) methods.set(message.id, message.method);
      controller.enqueue(message);
    },
  });
  noting.readable.pipeTo(stream.writable).catch(() => {});
  const { agent } = acp
    .client({ name: "editor" })
    .onRequest("session/request_permission", dialog)
    .onRequest("elicitation/create", dialog)
    .onNotification("session/update", ({ params }) => {
      editor.updates.push(params.update);
      changes.emit("change");
    })
    .connect({ readable: stream.readable, writable: noting.writable });
  onTestFinished(() => expect(faults).toEqual([]));
  await agent.request("initialize", { protocolVersion: 1, clientCapabilities: { elicitation: { form: {} } } });
  const until = async (holds) => {
    while (!holds()) await once(changes, "change");
  };
  return Object.assign(editor, {
    agent,
    until,
    start: (name) => agent.request("session/new", { cwd: rig.project, mcpServers: [], _meta: { acpmux: { name } } }),
    prompt: (sessionId, text) => agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] }),
    nextDialog: () => until(() => editor.dialogs.length > 0).then(() => editor.dialogs.shift()),
  });
}
