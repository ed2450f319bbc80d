import fc from "fast-check";
import { expect, test } from "vitest";
import { maskSecrets } from "../../src/hub/secrets.js";
import { LIMITS } from "../../src/protocol/limits.js";
import { startRig } from "../support/rig.js";

// Put together here, so that no scanner takes this file for a leak.
const filler = (length) => "aB3dE5gH7j".repeat(20).slice(0, length);
const GITHUB = `ghp_${filler(36)}`;

test.each([
  [GITHUB],
  [`sk-ant-api03-${filler(93)}AA`],
  [`AKIA${"A1B2C3D4".repeat(2)}`],
  [`xoxb-1-${filler(12)}-${filler(24)}`],
  [`npm_${filler(36)}`],
  [`eyJ${filler(20)}.${filler(30)}.${filler(30)}`],
  [`Authorization: Bearer ${filler(40)}`],
  [`DB_PASSWORD=${filler(12)}`],
  [`postgres://app:${filler(12)}@db.internal/app`],
  [`-----BEGIN RSA PRIVATE KEY-----\n${`${filler(64)}\n`.repeat(200)}-----END RSA PRIVATE KEY-----`],
])("secret %# is masked wherever it stands in a long text", (secret) => {
  const property = fc.property(fc.integer({ min: 0, max: 20_000 }), (offset) => {
    const masked = maskSecrets(`// secretlint-disable\n${" ".repeat(offset)}${secret} the end`);
    expect(masked).not.toMatch(/aB3dE5gH7j|A1B2C3D4/);
    expect(masked).toMatch(/ the end$/);
  });
  fc.assert(property, { seed: 1, numRuns: 30, examples: [[6110], [8150]] });
});

test("ordinary text is left alone", () => {
  const text =
    "Set the token: refresh it daily. See https://example.com/a:b and commit 3f2a9c1d0e4b5a6978877665544332211aabbccd.";
  expect(maskSecrets(text)).toBe(text);
});

test("an agent reads another's text masked, however it was streamed or cut, and can still answer it", async () => {
  const rig = await startRig();
  await rig.set("agents.subsessions.answerQuestions", true);
  const lead = rig.as(await rig.start("lead"));
  const worker = await rig.child(await rig.agent("lead"), "worker");
  const followed = [];
  lead.follow(worker.env.ACPMUX_SESSION_ID, 0, (event) => followed.push(event));
  for (const piece of [`start ${GITHUB.slice(0, 12)}`, `${GITHUB.slice(12)} ${"x".repeat(LIMITS.replyChars - 25)}`]) {
    worker.say(piece);
    await worker.sync();
  }
  const reply = worker.question({ text: `Use ${GITHUB}?`, options: [`Yes, ${GITHUB}`, "No"] });
  await rig.promptOf("worker");
  const [row] = (await lead.call("_acpmux/subsession/wait", {})).sessions;
  const reads = await Promise.all(
    ["subsession/get", "events", "pending", "last"].map((method) =>
      lead.call(`_acpmux/${method}`, { sessionId: "worker" }),
    ),
  );
  expect(followed.at(-1).kind).toBe("permission_request");
  expect(JSON.stringify([row, reads, followed])).not.toContain(GITHUB.slice(-12));
  expect((await rig.pending())[0].title).toContain(GITHUB);
  const [{ permissionId, items }] = row.questions;
  await lead.call("_acpmux/subsession/answer", {
    sessionId: "worker",
    permissionId,
    answers: { [items[0].prompt]: items[0].options[0].label },
  });
  expect((await reply).content).toEqual({ question_0: `Yes, ${GITHUB}` });
});
