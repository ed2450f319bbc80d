import { randomBytes } from "node:crypto";
import { closeSync, copyFileSync, openSync, readdirSync, readFileSync, statSync, writeSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { RELEASES, releasedBin } from "../../released/build.mjs";
import { BIN } from "../../support/daemon.js";
import { Rig, startRig } from "../../support/rig.js";

const PAGE = 4096;
const databaseOf = (rig) => join(rig.home, "acpmux.db");
const filesOf = (rig) => ["", "-wal"].map((suffix) => databaseOf(rig) + suffix);
const bytesOf = (rig) =>
  filesOf(rig).reduce((sum, path) => sum + (statSync(path, { throwIfNoEntry: false })?.size ?? 0), 0);

/** Gives a session a turn of that many messages, each with `word` and its number. */
async function talk(rig, name, word, messages, bytes = 1000) {
  const agent = await (await rig.start(name, { prompt: `hold ${word}` })).prompted();
  for (let index = 0; index < messages; index++) {
    agent.say(`${word}-${index}. ${randomBytes(bytes / 2).toString("hex")} `);
    agent.openToolCall("Bash");
  }
  agent.endTurn();
  await rig.inState(name, "idle");
  await rig.local.call("_acpmux/search", { query: word });
}

function zeroPageWith(rig, text) {
  const at = readFileSync(databaseOf(rig)).indexOf(text);
  expect(at).toBeGreaterThan(-1);
  const file = openSync(databaseOf(rig), "r+");
  writeSync(file, Buffer.alloc(PAGE), 0, PAGE, at - (at % PAGE));
  closeSync(file);
}

describe("space", () => {
  test.each([["this version", BIN], ...RELEASES.map((version) => [`release ${version}`, releasedBin(version)])])(
    "`session rm` gives it back and leaves no word behind, in a database of %s",
    async (_name, bin) => {
      const rig = new Rig();
      rig.bin = bin;
      await rig.launch();
      await talk(rig, "big", "quokkazebra", 1000, 4000);
      await talk(rig, "small", "wombat", 20);
      await rig.kill("SIGTERM");
      rig.bin = BIN;
      await rig.launch();
      const before = bytesOf(rig);
      await rig.cli(["session", "rm", "big"]);
      await rig.cli(["gc"]);
      expect(bytesOf(rig)).toBeLessThan(before / 10);
      for (const path of filesOf(rig)) expect(readFileSync(path).includes("quokkazebra")).toBe(false);
      expect((await rig.local.call("_acpmux/search", { query: "wombat" })).hits).toHaveLength(21);
    },
  );

  test("a removal that a crash cut short is finished, and the next session does not inherit its transcript", async () => {
    const rig = await startRig();
    await talk(rig, "old", "quokkazebra", 2000, 4000);
    const gone = rig.when(({ removed }) => removed.length > 0);
    await rig.row("old");
    rig.local.call("_acpmux/remove", { sessionId: "old" }).catch(() => {});
    await gone;
    await rig.kill();
    await rig.launch();
    await rig.start("new");
    expect((await rig.events("new")).map(({ seq }) => seq)).toEqual([1, 2]);
    await expect.poll(() => bytesOf(rig)).toBeLessThan(1_000_000);
  });

  test("`gc --older-than` takes only whole teams that are old and at rest", async () => {
    const rig = await startRig({}, { drivenClock: true });
    await rig.start("old");
    await (await rig.start("busy", { prompt: "hold" })).prompted();
    (await rig.child(await rig.start("lead"), "worker")).endTurn();
    await rig.inState("worker", "idle");
    await rig.pass(3600);
    await rig.pass(10 * 86_400, { asleep: true });
    await rig.prompt("worker", "recent");
    expect((await rig.cli(["gc", "--older-than", "7"])).code).toBe(2);
    expect((await rig.cli(["gc", "--older-than", "7d", "--dry-run"])).stdout).toBe("Would remove 1 session (old).\n");
    expect((await rig.cli(["gc", "--older-than", "7d"])).stdout).toMatch(/^Removed 1 session \(old\), and freed/);
    expect(await rig.names()).toEqual(["busy", "lead", "worker"]);
  });

  test("a prompt's id is remembered for 30 days", async () => {
    const rig = await startRig({}, { drivenClock: true });
    await rig.start("a");
    const turnsAfter = async (days) => {
      await rig.pass(days * 86_400, { asleep: true });
      await rig.local.call("_acpmux/gc", {});
      await rig.local.call("_acpmux/send", { sessionId: "a", prompt: "hi", promptId: "once" });
      await rig.inState("a", "idle");
      return (await rig.events("a", "turn_result")).length;
    };
    expect([await turnsAfter(0), await turnsAfter(29), await turnsAfter(2)]).toEqual([1, 1, 2]);
  });
});

describe("damage", () => {
  test("it is named as damage, and all else is salvaged", async () => {
    const rig = await startRig();
    for (const name of ["first", "hurt", "last"]) await talk(rig, name, name, 100);
    const whole = await Promise.all(["first", "hurt", "last"].map((name) => rig.events(name)));
    await rig.cli(["daemon", "stop", "--end-agents"]);
    zeroPageWith(rig, '"text":"hurt-50.');
    await rig.launch();
    for (const args of [
      ["last", "hurt"],
      ["session", "export", "hurt"],
    ]) {
      expect(await rig.cli(args)).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/is damaged.*daemon salvage/),
      });
    }
    const { stdout } = await rig.cli(["daemon", "salvage", "--json"]);
    expect(JSON.parse(stdout)).toMatchObject({ sessions: 3, damaged: ["events"], orphans: [] });
    expect(readdirSync(rig.home).filter((name) => /^acpmux\.db\.damaged-\d+$/.test(name))).toHaveLength(1);
    await rig.launch();
    const seqsOf = async (name) => (await rig.events(name)).map(({ seq }) => seq);
    for (const name of ["first", "last"]) expect((await seqsOf(name)).length).toBe(whole[0].length + 1);
    const lost = whole[1].length + 1 - (await seqsOf("hurt")).length;
    expect(lost > 0 && lost < 10).toBe(true);
    expect((await rig.cli(["send", "hurt", "hi"])).stdout).toBe("echo: hi\n");
    expect((await rig.cli(["search", "last"])).stdout).toContain("last-9");
  });

  test("removing a damaged session says so, and does not hang", async () => {
    const rig = await startRig();
    await talk(rig, "hurt", "hurt", 100);
    await rig.cli(["daemon", "stop", "--end-agents"]);
    zeroPageWith(rig, '"text":"hurt-50.');
    const { code, stderr } = await rig.cli(["session", "rm", "hurt", "--json"]);
    expect([code, JSON.parse(stderr).error.reason]).toEqual([1, "database.damaged"]);
    expect((await rig.cli(["doctor"])).stdout).toContain("daemon salvage");
  });

  test("a session whose parent is lost can do nothing until the person looks at it", async () => {
    const rig = await startRig();
    const lead = await rig.start("lead", {
      policy: "approve-all",
      rules: { autoDeny: [`execute:${"x".repeat(900)}`, `execute:${"y".repeat(900)}`, `execute:${"z".repeat(900)}`] },
    });
    await rig.child(lead, "worker");
    await rig.cli(["daemon", "stop", "--end-agents"]);
    const bytes = readFileSync(databaseOf(rig));
    const file = openSync(databaseOf(rig), "r+");
    for (
      let at = bytes.indexOf('"name":"lead","harness"');
      at > 0;
      at = bytes.indexOf('"name":"lead","harness"', at + 1)
    )
      writeSync(file, "\x01\x01\x01", at);
    closeSync(file);
    expect((await rig.cli(["ls"])).stderr).toContain("is damaged");
    expect((await rig.cli(["daemon", "salvage"])).stdout).toContain("stopped under deny-all: worker");
    expect((await rig.cli(["ls"])).stdout).toMatch(/worker +stopped +claude +deny-all/);
  });

  test("a file that is no database at all is kept, and a new one begun", async () => {
    const rig = await startRig();
    await rig.kill("SIGTERM");
    zeroPageWith(rig, "SQLite format 3");
    expect((await rig.cli(["ls"])).stderr).toContain("is damaged");
    expect((await rig.cli(["daemon", "salvage"])).stdout).toMatch(
      /Saved 0 sessions.*\nSome of these could not be read/,
    );
    expect((await rig.cli(["run", "hi"])).stdout).toBe("echo: hi\n");
  });

  test("after a restore from a backup, no session stays working", async () => {
    const rig = await startRig();
    const agent = await (await rig.start("a", { prompt: "hold" })).prompted();
    const backup = join(rig.root, "backup.db");
    await rig.kill("SIGTERM");
    copyFileSync(databaseOf(rig), backup);
    await rig.launch();
    agent.endTurn();
    await rig.inState("a", "idle");
    const unknown = await rig.start("later");
    await rig.kill("SIGTERM");
    copyFileSync(backup, databaseOf(rig));
    await rig.launch();
    expect((await rig.inState("a", "failed")).lastTurn.outcome).toBe("outcome_unknown");
    await unknown.gone();
    expect((await rig.cli(["send", "a", "hi"])).stdout).toBe("echo: hi\n");
  });
});
