import assert from "node:assert/strict";
import { Acpmux, Acpx, barePipe } from "../contenders.mjs";
import { median, medians, timed } from "../measure.mjs";
import { atMost, faster } from "../report.mjs";

const CHUNKS = 50_000;
export const FLOOD = `flood ${CHUNKS}`;
export const FLOOD_CHARACTERS = CHUNKS * "a token ".length;

export async function flood() {
  const clients = [await (await new Acpmux().launch()).acpClient(), await barePipe()];
  const turnOn = (client) => () => timed(async () => assert.equal(await client.prompt(FLOOD), FLOOD_CHARACTERS));
  const [ours, bare] = await medians(11, clients.map(turnOn));
  atMost(1.2, "A turn of 50,000 chunks", ours, "bare pipe", bare);
  const acpx = new Acpx();
  await acpx.start("flooded");
  const turnOnAcpx = async () => {
    const { stdout, exit } = await acpx.send("flooded", FLOOD);
    assert.equal(stdout.split("a token").length - 1, CHUNKS);
    return exit;
  };
  faster(10, "The same", ours, "acpx", ...(await medians(3, [turnOnAcpx], { warmUps: 0 })));
}

/** In runs of many turns, since a process that has just been idle answers more slowly. */
async function medianTurn(client, turns = 100) {
  const times = [];
  for (let turn = 0; turn < turns; turn++) times.push(await timed(() => client.prompt("hello")));
  return median(times);
}

export async function turn() {
  const clients = [await (await new Acpmux().launch()).acpClient(), await barePipe()];
  const [ours, bare] = await medians(
    61,
    clients.map((client) => () => medianTurn(client)),
    { warmUps: 20 },
  );
  atMost(5, "An instant turn", ours, "bare pipe", bare);
}

export async function fairness() {
  const acpmux = await new Acpmux().launch();
  const [quiet, loud] = [await acpmux.acpClient(), await acpmux.acpClient()];
  await medianTurn(quiet, 1000);
  const alone = await medianTurn(quiet, 1000);
  let flooding = true;
  const floods = (async () => {
    while (flooding) await loud.prompt("flood 500000");
  })();
  const times = [];
  for (let round = 0; round < 1000; round++) times.push(await timed(() => quiet.prompt("hello")));
  flooding = false;
  await floods;
  atMost("", "An instant turn while another session floods", median(times), "alone", alone);
  atMost(40, "The slowest of those 1,000", Math.max(...times), "alone", alone);
}
