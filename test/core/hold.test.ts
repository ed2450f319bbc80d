import { describe, expect, test } from "vitest";
import { reasonOf } from "../support/daemon.js";
import { ALWAYS, ONCE } from "../support/puppet.js";
import { fateOf, startRig } from "../support/rig.js";

const FULL = "bypassPermissions";
const WIDE = { policy: "approve-all", mode: FULL };

const setMode = (client, sessionId, mode, tree?) => client.call("_acpmux/set_mode", { sessionId, mode, tree });
const setPolicy = (client, sessionId, policy, tree?) => client.call("_acpmux/set_policy", { sessionId, policy, tree });

/** Runs `interfere` inside the named agent's handling of a method, before it answers. */
function during(rig, name, method, interfere) {
  rig.onPuppet = (puppet) => {
    if (puppet.name !== name) return;
    const original = puppet.handlers[method];
    let calls = 0;
    puppet.handlers[method] = async (params) => {
      await interfere(++calls);
      return original(params);
    };
  };
}

describe("the hold at a start", () => {
  test.each(["session/new", "session/set_mode"])(
    "a starter that narrows during the child's %s narrows it",
    async (method) => {
      const rig = await startRig();
      const lead = await rig.start("lead", WIDE);
      during(rig, "worker", method, (call) => call === 1 && setPolicy(rig.local, "lead", "approve-reads"));
      const worker = await rig.child(lead, "worker");
      expect(worker.modesAtPrompts).toEqual(["default"]);
      expect(await rig.row("worker")).toMatchObject({ policy: "approve-reads" });
    },
  );

  test("a starter that begins to plan meanwhile gives an asking child", async () => {
    const rig = await startRig();
    const lead = await rig.start("lead", WIDE);
    during(rig, "worker", "session/new", () => {
      lead.switchTo("plan");
      return lead.sync();
    });
    expect((await rig.child(lead, "worker")).modesAtPrompts).toEqual(["default"]);
    expect((await rig.row("worker")).effectivePolicy).toBe("approve-reads");
  });

  test.each([
    [3, undefined],
    [4, "start.starter_changing"],
  ])("a starter that changes in %i rounds: %s", async (rounds, reason) => {
    const rig = await startRig();
    const lead = await rig.start("lead", WIDE);
    during(
      rig,
      "worker",
      "session/set_mode",
      (call) => call <= rounds && setPolicy(rig.person, "lead", call % 2 ? "ask" : "approve-all"),
    );
    if (!reason) return expect((await rig.child(lead, "worker")).modesAtPrompts).toEqual(["default"]);
    expect(await reasonOf(rig.child(lead, "worker"))).toBe(reason);
    expect((await rig.puppets.at(-1).gone()).prompts).toEqual([]);
    expect(await rig.names()).toEqual(["lead"]);
  });

  const misbehaviours = {
    refuses: () => () => Promise.reject({ code: -32603, message: "no" }),
    ignores: (puppet) => () => {
      puppet.switchTo(puppet.mode);
      return {};
    },
    "never answers": () => () => new Promise(() => {}),
  };

  test.each(Object.keys(misbehaviours))("a harness that %s the mode change gets no prompt", async (how) => {
    const rig = await startRig({ timeouts: { modeSeconds: 1 } });
    const lead = await rig.start("lead");
    rig.onPuppet = (puppet) => Object.assign(puppet.handlers, { "session/set_mode": misbehaviours[how](puppet) });
    expect(await reasonOf(rig.child(lead, "worker"))).toBe("mode.refused");
    expect((await rig.puppets.at(-1).gone()).prompts).toEqual([]);
    expect(await rig.names()).toEqual(["lead"]);
  });

  test.each(Object.keys(misbehaviours))("a running harness that %s a narrowing is ended", async (how) => {
    const rig = await startRig({ timeouts: { modeSeconds: 1 } });
    const worker = await rig.child(await rig.start("lead", WIDE), "worker");
    worker.handlers["session/set_mode"] = misbehaviours[how](worker);
    await setMode(rig.local, "lead", "default");
    await worker.gone();
    expect((await rig.row("worker")).lastTurn.outcome).toBe("cancelled");
  });
});

describe("the hold lasts", () => {
  test("a widening that the harness refuses undoes no narrowing that came meanwhile", async () => {
    const rig = await startRig();
    const lead = await rig.start("lead", { mode: "acceptEdits" });
    const { "session/set_mode": accept } = lead.handlers;
    let narrowing: Promise<unknown> | undefined;
    lead.handlers["session/set_mode"] = async (params) => {
      if (params.modeId !== "auto") return accept(params);
      narrowing = setMode(rig.local, "lead", "default");
      await rig.rowWhen("lead", ({ mode }) => mode === "default");
      throw { code: -32603, message: "no" };
    };
    expect(await reasonOf(setMode(rig.person, "lead", "auto"))).toBe("mode.refused");
    await narrowing;
    expect([(await rig.row("lead")).mode, lead.mode]).toEqual(["default", "default"]);
  });

  test("a widening that the harness refuses undoes no lift", async () => {
    const rig = await startRig();
    const lead = await rig.start("lead");
    await rig.start("lifted", { parent: "lead", ...WIDE });
    const { "session/set_mode": accept } = lead.handlers;
    lead.handlers["session/set_mode"] = (params) =>
      params.modeId === "default" ? accept(params) : Promise.reject({ code: -32603, message: "no" });
    expect(await reasonOf(setMode(rig.person, "lead", "acceptEdits"))).toBe("mode.refused");
    expect([(await rig.row("lead")).mode, await rig.row("lifted")]).toMatchObject([
      "default",
      { effectivePolicy: "approve-all", mode: FULL },
    ]);
  });

  async function tree() {
    const rig = await startRig();
    const lead = await rig.start("lead", WIDE);
    const worker = await rig.child(lead, "worker", { harness: "acme" });
    const helper = await rig.child(worker, "helper", { harness: "claude" });
    return { rig, lead, worker, helper };
  }

  test("narrowing reaches every descendant, a sleeping one too, and widening reaches only a tree that is asked for", async () => {
    const { rig, lead, worker, helper } = await tree();
    await helper.exit();
    await rig.rowWhen("helper", (row) => !row.live);
    await setPolicy(rig.local, "lead", "approve-edits");
    expect(worker.mode).toBe("normal");
    await rig.prompt("helper", "wake up");
    const woken = await rig.agent("helper");
    expect(woken.modesAtPrompts).toEqual(["default"]);
    expect((await rig.cli(["session", "info", "worker"])).stdout).toContain(
      "approve-edits, narrowed to stay within lead",
    );

    expect(await reasonOf(setPolicy(rig.local, "lead", "approve-all"))).toBe("permission.person_required");
    expect(await reasonOf(setPolicy(rig.as(lead), "worker", "approve-all"))).toBe("permission.person_required");
    await setPolicy(rig.person, "lead", "approve-all");
    expect(await fateOf(rig, worker, () => worker.command("make"))).toBe("asks");
    await rig.cli(["session", "set", "lead", "--policy", "approve-all", "--mode", FULL, "--tree"], { person: true });
    expect([worker.mode, woken.mode, await woken.command("make")]).toEqual(["yolo", FULL, "yes"]);
  });

  test("a wider default opens nothing under a parent with a policy of its own", async () => {
    const rig = await startRig();
    const worker = await rig.child(await rig.start("lead"), "worker");
    await setPolicy(rig.local, "lead", "ask");
    rig.reconfigure({ permissionPolicy: "approve-all" });
    expect(await fateOf(rig, worker, () => worker.command("make"))).toBe("asks");
    expect(await rig.row("worker")).toMatchObject({ policy: null, effectivePolicy: "ask" });
  });

  test("a child with no asking mode to go to is ended, and does not resume", async () => {
    const rig = await startRig();
    const wild = await rig.child(await rig.start("lead", WIDE), "wild", { harness: "wild" });
    await setMode(rig.local, "lead", "default");
    await wild.gone();
    expect(await reasonOf(rig.prompt("wild", "go on"))).toBe("start.no_asking_mode");
  });

  test("a harness that widens itself is put back, and ended if it keeps at it", async () => {
    const rig = await startRig();
    const agent = await (await rig.start("a", { prompt: "hold" })).prompted();
    for (const mode of ["acceptEdits", "unheard-of", FULL]) {
      agent.switchTo(mode);
      await agent.until(() => agent.mode === "default");
      await agent.sync();
    }
    agent.switchTo("auto");
    await agent.gone();
    expect(await rig.row("a")).toMatchObject({ mode: "default", lastTurn: { outcome: "cancelled" } });
  });

  test("a harness that narrows itself takes its descendants with it", async () => {
    const { rig, lead, helper } = await tree();
    lead.switchTo("default");
    await helper.until(() => helper.mode === "default");
    expect((await rig.row("lead")).mode).toBe("default");
  });

  test("a session that is planning steers no child that acts unasked, and no parent ends a child's planning", async () => {
    const { rig, lead, worker } = await tree();
    worker.switchTo("plan");
    await worker.sync();
    expect(await reasonOf(rig.prompt("helper", "do it", rig.as(worker)))).toBe("subsessions.receiver_wider");
    expect(await reasonOf(setMode(rig.as(lead), "worker", "normal"))).toBe("permission.person_required");
  });
});

describe("lifting", () => {
  test("a lifted child is beyond its parent's send and answer until the parent is narrowed over it", async () => {
    const rig = await startRig();
    await rig.set("agents.subsessions.answerQuestions", true);
    const lead = await rig.start("lead", { policy: "approve-reads" });
    const worker = await rig.child(lead, "worker");
    await setPolicy(rig.person, "worker", "approve-all");
    expect(await worker.command("make")).toBe("yes");
    worker.question();
    const question = await rig.promptOf("worker");
    const answer = () => rig.respond(rig.as(lead), question, { answers: { q1: "SQLite" } });
    expect(await reasonOf(answer())).toBe("subsessions.receiver_wider");
    expect(await reasonOf(rig.prompt("worker", "do it", rig.as(lead)))).toBe("subsessions.receiver_wider");
    await setPolicy(rig.local, "lead", "ask");
    await answer();
    const audit = (await rig.cli(["audit", "lead"])).stdout;
    for (const line of [
      "lifted above lead by the person",
      "Allowed by the policy (approve-all): make",
      "narrowed when lead was",
      "Answered by session lead",
    ]) {
      expect(audit).toContain(line);
    }
  });

  test.each([false, true])(
    "an option that changes the mode is labelled and recorded as a lift (ancestors too: %s)",
    async (liftAncestors) => {
      const rig = await startRig();
      const lead = await rig.start("lead");
      const worker = await rig.child(lead, "worker");
      const reply = worker.edit("a.txt", [...ONCE, ALWAYS]);
      const prompt = await rig.promptOf("worker");
      expect(prompt.options.at(-1)).toMatchObject({ switchesTo: "acceptEdits", lifts: true });
      await rig.respond(rig.person, prompt, { optionId: "always", liftAncestors });
      expect(await reply).toBe("always");
      await worker.until(() => worker.mode === "acceptEdits");
      expect((await rig.events("worker", "level_changed")).at(-1)).toMatchObject({ change: "lifted", by: "person" });
      await lead.sync();
      expect(lead.mode).toBe(liftAncestors ? "acceptEdits" : "default");
    },
  );
});
