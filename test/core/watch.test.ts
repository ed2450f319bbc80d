import { expect, test } from "vitest";
import { Mirror } from "../../src/hosts/mirror.js";
import { startRig } from "../support/rig.js";

async function withQuestions(rig, name, count) {
  const agent = await rig.start(name);
  for (let asked = 0; asked < count; asked++) void agent.question();
  await agent.sync();
  return rig.pending(name);
}

/** Watches as a client that reads the wire itself: the library's own `watch` is left out. */
async function watchWire(rig, params) {
  const client = rig.connect();
  const seen = [];
  client.watcher = (changes) => seen.push(changes);
  seen.unshift(await client.call("_acpmux/watch", params));
  return seen;
}

const questionsIn = (seen) => seen.flatMap(({ sessions }) => sessions).at(-1)?.questions;
const idsOf = (requests) => requests.map(({ permissionId }) => permissionId);

test("with deltas, what a decision sends does not grow with the questions that stay open", async () => {
  const rig = await startRig();
  const bytes = [];
  for (const [name, count] of [
    ["few", 20],
    ["lot", 200],
  ]) {
    const [first] = await withQuestions(rig, name, count);
    const seen = await watchWire(rig, { sessionId: name, deltas: true });
    await rig.respond(rig.person, first);
    await expect.poll(() => seen.flatMap(({ closed }) => closed)).toEqual([first.permissionId]);
    bytes.push(JSON.stringify(seen.find(({ closed }) => closed.length > 0)).length);
  }
  expect(bytes[1]).toBeLessThan(1.1 * bytes[0]);
});

test("a client that decides only what its rows list reaches every question, oldest first", async () => {
  const rig = await startRig();
  const requests = await withQuestions(rig, "api", 20);
  const seen = await watchWire(rig, { deltas: true });
  for (const request of requests) {
    await expect.poll(() => questionsIn(seen)[0].permissionId, { interval: 5 }).toBe(request.permissionId);
    await rig.respond(rig.person, request);
  }
  await expect.poll(() => questionsIn(seen)).toEqual([]);
});

test("rows list every question without deltas, through the library, and in a host's mirror", async () => {
  const rig = await startRig();
  const requests = await withQuestions(rig, "api", 20);
  const plain = await watchWire(rig, {});
  const library = [];
  const mirror = new Mirror("gpu");
  await new Promise((resolve) =>
    rig.connect().watch({ deltas: true }, (changes, whole) => {
      mirror.apply(changes, whole);
      resolve(library.push(changes));
    }),
  );
  await rig.respond(rig.person, requests[15]);
  const { questions } = await rig.row("api");
  expect(questions).toHaveLength(19);
  await expect.poll(() => [questionsIn(plain), questionsIn(library)]).toEqual([questions, questions]);
  expect(mirror.rows()[0].questions).toEqual(questions);
  expect(idsOf(mirror.requests())).toEqual(idsOf(questions));

  // After a lost link, the first report replaces all that the mirror knew.
  mirror.apply({ ...library[0], prompts: [] }, true);
  expect(mirror.requests()).toEqual([]);
});
