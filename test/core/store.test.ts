import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Database } from "../../src/store/database.js";
import { migrate } from "../../src/store/migrations.js";
import { TestDaemon } from "../support/daemon.js";
import { startRig } from "../support/rig.js";

test("migrations run once each, and one that fails leaves the database as it was", () => {
  const database = new Database(join(new TestDaemon().root, "test.db"));
  const steps = ["CREATE TABLE a (x); INSERT INTO a VALUES (1)", "UPDATE a SET x = x + 1"];
  migrate(database, steps.slice(0, 1));
  migrate(database, steps);
  expect(() => migrate(database, [...steps, "DELETE FROM a; NOT SQL"])).toThrow();
  migrate(database, steps);
  expect(database.all("SELECT x FROM a")).toEqual([{ x: 2 }]);
});

test("a database from a newer version is refused, untouched", async () => {
  const daemon = new TestDaemon();
  daemon.configure({});
  const path = join(daemon.home, "acpmux.db");
  const database = new Database(path);
  database.exec("CREATE TABLE future (x); PRAGMA user_version = 999");
  database.close();
  const before = readFileSync(path);
  expect(await daemon.cli(["ls"])).toMatchObject({ code: 1, stderr: expect.stringContaining("newer acpmux") });
  expect(readFileSync(path).equals(before)).toBe(true);
});

test("any text comes back from the journal as it went in", async () => {
  const rig = await startRig();
  await rig.start("a");
  const text = "nul\0 \u2028 'quote' \"; DROP TABLE events; 😀 \ud800";
  await rig.prompt("a", text);
  await rig.kill();
  await rig.launch();
  expect((await rig.local.call("_acpmux/last", { sessionId: "a" })).text).toBe(`echo: ${text}`);
});
