import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commit, git, initRepository } from "../support/git.js";
import { projectFile } from "../support/workshop.js";
import { startLive } from "./support/live-daemon.js";

const report = (status, summary) => ({ mcp: "report", input: { status, summary } });
const END = { text: "Reported." };
const done = (run) => [{ run }, report("done", "Finished."), END];

test("twelve tickets get to one branch through a bad night, and nothing is asked of the person", {
  timeout: 900_000,
}, async () => {
  const live = await startLive({ sandboxed: true, unprivileged: ["claude", "codex"] });
  initRepository(live.project, { "list.txt": "start\n", ...projectFile({ check: "! test -e broken" }) });
  live.handOver();
  // The diff comes last in a reviewer's prompt, so a tag in it gives that conversation to the reviewer's role.
  const judge = live.model.role("judge");
  const work = (name, more = "true") => done(`echo '${judge.tag}' > ${name}.txt; ${more}`);
  judge.always(({ format, body }) => {
    if (JSON.stringify(body.input).includes("function_call_output")) return END;
    return format.prompts(body).join().includes("+sloppy")
      ? report("reject", "It is sloppy.")
      : report("approve", "Fine.");
  });
  const mendList = "acpmux session sync; printf 'start\\nleft\\nright\\n' > list.txt; git commit -qam Both";
  const plan = {
    base: work("base"),
    left: [...work("left", "echo left >> list.txt"), ...done(mendList)],
    right: [...work("right", "echo right >> list.txt"), ...done(mendList)],
    breaks: [...work("breaks", "touch broken"), ...done("rm broken")],
    sloppy: [...work("sloppy", "echo sloppy > style.txt"), ...done("echo neat > style.txt")],
    limited: [...Array(2).fill({ status: 429, headers: { "retry-after": "1" } }), ...work("limited")],
    hopeless: [...work("hopeless", "touch broken"), ...Array(3).fill(done("true")).flat()],
    plain: work("plain"),
    builds: work("builds", "cp base.txt copy.txt"),
    killed: work("killed"),
    late: work("late", "cp mine.txt seen.txt"),
    stranded: work("stranded"),
  };
  const after = { builds: ["base"], killed: ["builds"], late: ["killed"], stranded: ["hopeless"] };
  const roles = Object.fromEntries(Object.keys(plan).map((name) => [name, live.model.role(name)]));
  const play = (name) => roles[name].always(() => plan[name].shift() ?? END);
  for (const name of Object.keys(plan)) if (!["left", "right", "killed"].includes(name)) play(name);
  const input = JSON.stringify(
    Object.keys(plan).map((name) => ({ name, title: `Do ${name}`, body: roles[name].tag, after: after[name] })),
  );
  const args = ["backlog", "-", "-n", "week", "-m", "claude", "--sandbox", "--review", "codex", "--budget", "$50"];
  expect(await live.cli(args, { input, cwd: live.project })).toMatchObject({ code: 0 });

  // Both have their checkouts before either lands, so one of them must conflict.
  await Promise.all([roles.left.request(), roles.right.request()]);
  for (const name of ["left", "right"]) play(name);
  await roles.killed.request();
  commit(live.project, { "mine.txt": "mine\n" });
  live.handOver();
  const main = git(live.project, "rev-parse", "main");
  await live.kill();
  await live.launch();
  play("killed");
  await live.person.call("_acpmux/wait", { sessionIds: ["week"] });

  const { sessions } = await live.person.call("_acpmux/sessions", {});
  const unlanded = sessions
    .filter(({ ticket }) => ticket && ticket !== "landed")
    .map(({ name, ticket }) => [name, ticket]);
  expect(Object.fromEntries(unlanded)).toEqual({ hopeless: "blocked", stranded: "waiting" });
  const eventsOf = async (kind) => (await Promise.all(sessions.map(({ name }) => live.events(name, kind)))).flat();
  expect(new Set((await eventsOf("land_failed")).map(({ reason }) => reason))).toEqual(
    new Set(["land.conflict", "land.check_failed", "land.rejected"]),
  );
  expect((await live.events("limited", "turn_paused"))[0].reason).toBe("rate_limit");
  expect((await eventsOf("permission_decision")).filter(({ by }) => by !== "policy")).toEqual([]);
  expect([await live.pending(), await live.events("week", "agent_started"), roles.stranded.requests]).toEqual([
    [],
    [],
    [],
  ]);
  expect(JSON.stringify(roles.builds.requests[0].body.messages)).toContain("base: Finished.");
  expect(git(live.project, "rev-parse", "main")).toBe(main);

  await live.person.call("_acpmux/land", { sessionId: "week" });
  const files = ["list.txt", "style.txt", "copy.txt", "seen.txt"].map((name) =>
    readFileSync(join(live.project, name), "utf8"),
  );
  expect(files).toEqual(["start\nleft\nright\n", "neat\n", `${judge.tag}\n`, "mine\n"]);
  expect(git(live.project, "ls-files", "*.txt").split("\n")).toHaveLength(15);
});
