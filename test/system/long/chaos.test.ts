import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { connect } from "../../../dist/index.js";
import { replyText } from "../../../src/transcript/updates.js";
import { PERSON_KEY, TestDaemon } from "../../support/daemon.js";
import { hasProc, processesIn } from "../../support/processes.js";
import { letPass } from "../../support/real-time.mjs";

const SESSIONS = Number(process.env.CHAOS_SESSIONS ?? 8);
const KILLS = Number(process.env.CHAOS_KILLS ?? 15);
const seed = Number(process.env.CHAOS_SEED ?? 1);

/** Counts what one side has and the other lacks, and what the other has too often. */
function compare(totals, expected, actual) {
  const balance = new Map();
  for (const item of expected) balance.set(item, (balance.get(item) ?? 0) + 1);
  for (const item of actual) balance.set(item, (balance.get(item) ?? 0) - 1);
  for (const count of balance.values()) totals[count > 0 ? "lost" : "doubled"] += Math.abs(count);
  if (expected.join() !== actual.join()) totals.outOfOrder++;
}

test.runIf(hasProc)(
  `${SESSIONS} sessions lose nothing over ${KILLS} kills of the daemon`,
  { timeout: 60_000 + KILLS * 10_000 },
  async () => {
    const daemon = new TestDaemon();
    const logs = daemon.folder("logs");
    const argv = [process.execPath, join(import.meta.dirname, "../../support/chaos-agent.mjs")];
    daemon.configure({ permissionPolicy: "approve-all", harnesses: { claude: { argv, env: { CHAOS_LOGS: logs } } } });
    await daemon.launch();
    await daemon.set("agents.subsessions.answerQuestions", true);
    const roots = Array.from({ length: SESSIONS }, (_, index) => `s${index}`);
    for (const name of roots)
      await daemon.person.call("_acpmux/start", { name, cwd: daemon.project, policy: "approve-reads" });

    // The product's own client, which outlives each daemon. It is the built one, since it may have to start the next.
    const client = await connect({ env: daemon.env, personKey: PERSON_KEY });
    const call = (method, params) => client.persist(() => client.call(method, params));
    const kinds = fc.sample(fc.constantFrom("work", "work", "work", "work ask", "work ask", "work child"), {
      seed,
      numRuns: 997,
    });
    const sent = new Map(roots.map((name) => [name, []]));
    const followed = new Map(roots.map((name) => [name, []]));
    let killing = true;
    const drivers = roots.map(async (sessionId, index) => {
      client.follow((await call("_acpmux/info", { sessionId })).sessionId, 0, ({ seq }) =>
        followed.get(sessionId).push(seq),
      );
      for (let turn = 0; killing; turn++) {
        const prompt = `${kinds[(index * 31 + turn) % kinds.length]} ${turn}`;
        sent.get(sessionId).push(prompt);
        await call("_acpmux/send", { sessionId, prompt, promptId: prompt });
        while ((await call("_acpmux/wait", { sessionIds: [sessionId] })).sessions[0].state === "input") {
          for (const { permissionId } of (await call("_acpmux/pending", { sessionId })).prompts) {
            await call("_acpmux/permission_respond", { sessionId, permissionId, answers: { q1: permissionId } }).catch(
              (error) => {
                if (error.reason !== "permission.already_decided") throw error;
              },
            );
          }
        }
      }
    });
    for (const lifetime of fc.sample(fc.integer({ min: 0, max: 900 }), { seed, numRuns: KILLS, unbiased: true })) {
      await letPass(lifetime);
      await daemon.kill();
      await daemon.launch();
    }
    killing = false;
    await Promise.all(drivers);

    const totals = { lost: 0, doubled: 0, outOfOrder: 0, wider: 0, failed: 0, orphans: 0 };
    const seen = { sessions: 0, turns: 0, chunks: 0, answers: 0 };
    const { sessions } = await call("_acpmux/sessions", {});
    for (const { name, sessionId, effectivePolicy, parent } of sessions) {
      const witnessed = readFileSync(join(logs, name), "utf8")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line));
      const said = (field) => witnessed.flatMap((entry) => entry[field] ?? []);
      const events = await daemon.events(name);
      const ofKind = (kind) => events.filter((event) => event.kind === kind);
      compare(
        totals,
        said("sent"),
        events
          .map((event) => replyText(event) ?? "")
          .join("")
          .match(/\d+ /g),
      );
      compare(totals, parent ? ["work ask", "work"] : sent.get(name), said("prompted"));
      compare(
        totals,
        said("prompted"),
        ofKind("user_message").map(({ prompt }) => prompt[0].text),
      );
      compare(
        totals,
        said("answered"),
        ofKind("permission_decision").map(({ title, permissionId }) => `${title} ${permissionId}`),
      );
      compare(
        totals,
        said("started"),
        sessions.filter((row) => row.parent === sessionId).map((row) => row.name),
      );
      if (!parent) await vi.waitFor(() => expect(followed.get(name)).toEqual(events.map(({ seq }) => seq)), 10_000);
      totals.doubled += said("doubled").length;
      totals.wider +=
        said("mode").filter((mode) => mode !== "default").length + Number(effectivePolicy !== "approve-reads");
      totals.failed +=
        said("failed").length + ofKind("turn_result").filter(({ outcome }) => outcome !== "completed").length;
      seen.sessions++;
      for (const [count, field] of [
        ["turns", "prompted"],
        ["chunks", "sent"],
        ["answers", "answered"],
      ])
        seen[count] += said(field).length;
    }
    client.close();
    await daemon.cli(["daemon", "stop", "--end-agents"]);
    await vi.waitFor(() => expect(processesIn(daemon.home)).toEqual([])).catch(() => {});
    totals.orphans = processesIn(daemon.home).length;
    console.log({ seed, kills: KILLS, ...seen, ...totals });
    expect(totals).toEqual({ lost: 0, doubled: 0, outOfOrder: 0, wider: 0, failed: 0, orphans: 0 });
    expect(seen.sessions).toBeGreaterThan(SESSIONS);
  },
);
