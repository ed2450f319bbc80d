import { ALWAYS, ONCE } from "../../support/puppet.js";
import { startRig } from "../../support/rig.js";

const BEFORE = `export function limit(request) {
  const key = request.ip;
  const bucket = buckets.get(key);
  return bucket.take(1);
}
`;

const PLAN_OPTIONS = [
  { optionId: "exit-plan-accept-edits", name: "Yes, and accept edits", kind: "allow_always" },
  { optionId: "exit-plan-default", name: "Yes", kind: "allow_once" },
  { optionId: "no", name: "No", kind: "reject_once" },
];

/** A team at work, with one card of each kind waiting. `replies` holds what each asker will be told. */
export async function busyTeam() {
  const rig = await startRig();
  const lead = await rig.start("lead", {
    prompt: "hold on to this: add rate limiting to the API, with tests and docs.",
  });
  await lead.prompted();
  lead.update({ sessionUpdate: "agent_thought_chunk", content: { type: "text", text: "Three parts, three workers." } });
  lead.say(
    "I will split this up:\n\n1. **api** adds the limiter in `src/limit.js`\n2. **tests** covers it\n3. **docs** explains it\n\n",
  );
  const steps = [
    ["Start the workers", "completed"],
    ["Review their work", "in_progress"],
    ["Report back", "pending"],
  ];
  lead.update({
    sessionUpdate: "plan",
    entries: steps.map(([content, status]) => ({ content, status, priority: "medium" })),
  });
  const agents = { lead };
  for (const [name, parent, amount] of [
    ["api", "lead", 0.84],
    ["schema", "api", 0.12],
    ["tests", "lead", 0.37],
    ["docs", "lead", 0.09],
    ["bench", "lead", 0.21],
  ]) {
    agents[name] = await rig.child(agents[parent], name);
    agents[name].update({ sessionUpdate: "usage_update", used: 1, size: 2, cost: { amount, currency: "USD" } });
    lead.update({
      sessionUpdate: "tool_call",
      toolCallId: name,
      title: `start_session ${name}`,
      status: "completed",
      rawInput: { name },
    });
  }
  const replies = {};
  const ask = async (key, name, send) => {
    replies[key] = send(agents[name]);
    await agents[name].sync();
  };
  await ask("command", "tests", (agent) =>
    agent.command("npm install --save-dev supertest && npm test", [...ONCE, ALWAYS]),
  );
  await ask("question", "schema", (agent) =>
    agent.question({ text: "Where should the counters live?", options: ["Redis", "In memory"] }),
  );
  const diff = {
    type: "diff",
    path: "src/limit.js",
    oldText: BEFORE,
    newText: BEFORE.replace("request.ip", "request.user?.id ?? request.ip"),
  };
  await ask("edit", "api", (agent) =>
    agent.permission({ kind: "edit", title: "Edit src/limit.js", content: [diff] }, [...ONCE, ALWAYS]),
  );
  const plan = "## Document the limits\n\n- Add a **Rate limits** page\n- Describe `Retry-After`";
  await ask("plan", "docs", (agent) =>
    agent.permission({ kind: "switch_mode", title: "Ready to write?", rawInput: { plan } }, PLAN_OPTIONS),
  );
  const requestedSchema = {
    type: "object",
    required: ["port"],
    properties: { port: { type: "integer", title: "Port" } },
  };
  await ask("form", "lead", (agent) =>
    agent.request("elicitation/create", { mode: "form", message: "Set up the staging server", requestedSchema }),
  );
  await rig
    .as(lead)
    .call("_acpmux/subsession/start", { name: "client", prompt: "hold", cwd: rig.folder("client"), wake: false });
  await rig.as(agents.api).call("_acpmux/subsession/suggest", {
    title: "Remove the old throttle",
    prompt: "Delete src/throttle.js, which nothing uses now.",
  });
  return { rig, agents, replies };
}
