import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startSlurm } from "../support/engines/index.mjs";
import { git, initRepository } from "../support/git.js";
import { projectFile } from "../support/workshop.js";
import { startPodmanWithHarnesses } from "./support/harness-image.mjs";
import { KEY, startLive } from "./support/live-daemon.js";

const END = { text: "Reported." };
const DONE = { mcp: "report", input: { status: "done", summary: "Finished." } };

function plant(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), typeof content === "string" ? content : JSON.stringify(content), { mode: 0o755 });
  }
}

async function countsAgree(live) {
  const uncounted = async () => {
    const { sessions } = await live.person.call("_acpmux/sessions", {});
    return Object.entries(live.model.served).map(([field, count]) =>
      sessions.reduce((rest, { usage }) => rest - (usage?.[field] ?? 0), count),
    );
  };
  await expect.poll(uncounted, { timeout: 20_000 }).toEqual([0, 0]);
}

test("a lead here lands a backlog from Slurm and a container, while the daemon is killed and a job is cancelled", {
  timeout: 240_000,
}, async () => {
  const [farm, box] = await Promise.all(
    [startSlurm({ uid: process.getuid() || 65534, slots: 4 }), startPodmanWithHarnesses()].map(async (starting) => {
      const engine = await starting;
      onTestFinished(() => engine.close());
      return engine;
    }),
  );
  const live = await startLive({
    ...{ sandboxed: true, unprivileged: ["claude", "codex"] },
    prepare: (daemon) => daemon.configure({ runners: { farm: farm.runner, box: box.runner } }),
  });
  initRepository(live.project, projectFile({ check: "! test -e broken" }));
  live.handOver();
  const lead = await live.lead({ on: ["local", "farm", "box"], sandbox: true });
  const tickets = [
    { name: "claude-farm", harness: "claude", on: ["farm"] },
    { name: "codex-farm", harness: "codex", on: ["farm"] },
    { name: "claude-box", harness: "claude", on: ["box"] },
    { name: "codex-box", harness: "codex", on: ["box"] },
  ];
  const names = tickets.map(({ name }) => name);
  const roles = {};
  for (const { name, ...where } of tickets) roles[name] = await live.child(lead, name, { ...where, land: true });
  lead.always({ text: "Waiting." });

  // Each has a turn behind it, and so a checkpoint, before anything goes wrong.
  const everyWorker = (work) => Promise.all(names.map((name) => work(roles[name], name)));
  await everyWorker(async (role, name) => {
    await role.calls({ run: `echo first > ${name}.txt` });
    await role.does({ text: `Halfway through ${name}.` });
    await role.request();
  });
  const rows = await Promise.all(["lead", ...names].map((name) => live.row(name)));
  expect(rows.map(({ runner }) => runner ?? null)).toEqual([null, "farm", "farm", "box", "box"]);
  const jobs = [await farm.jobs(), await box.jobs()];
  expect(jobs.map(({ length }) => length)).toEqual([2, 2]);

  await live.kill();
  await live.launch();
  expect([await farm.jobs(), await box.jobs()]).toEqual(jobs);

  const cancelled = ["claude-farm", "codex-farm"];
  const cutOff = await Promise.all(cancelled.map((name) => roles[name].request()));
  for (const job of jobs[0]) await farm.kill(job);
  for (const [index, name] of cancelled.entries()) {
    await expect.poll(() => roles[name].requests.at(-1) !== cutOff[index], { timeout: 180_000 }).toBe(true);
    // A provider bills a reply that nobody is left to read.
    cutOff[index].reply({ text: "Too late.", usage: { input: 3333 } });
    expect(JSON.stringify(roles[name].requests.at(-1).body)).toContain(`Halfway through ${name}.`);
  }
  await everyWorker(async (role, name) => {
    await role.calls({ run: `echo second >> ${name}.txt` });
    await role.calls(DONE);
    role.always(END);
    await live.rowWhen(name, ({ ticket }) => ticket === "landed");
  });

  await live.person.call("_acpmux/wait", { sessionIds: ["lead"] });
  await live.person.call("_acpmux/land", { sessionId: "lead" });
  for (const name of names) expect(git(live.project, "show", `main:${name}.txt`)).toBe("first\nsecond");
  expect(await live.pending()).toEqual([]);
  await countsAgree(live);
  await expect.poll(async () => [await farm.jobs(), await box.jobs()], { timeout: 60_000 }).toEqual([[], []]);
});

/** A runner that is this machine under another HOME. It records its client's arguments and variables, and the line. */
async function startWithRunner(harnesses, prepare = (_live) => {}) {
  const live = await startLive({
    ...{ sandboxed: true, unprivileged: harnesses },
    prepare(daemon) {
      const far = daemon.folder("far");
      const script = `(env; echo "$@") >> ${far}/client; tee -a ${far}/line | HOME=${far} "$@"`;
      daemon.configure({ runners: { far: { command: ["sh", "-c", script, "sh"] } } });
      initRepository(daemon.project, { ".gitignore": "*.local.json\n" });
      prepare(daemon);
    },
  });
  return {
    live,
    recorded: () => ["client", "line"].map((name) => readFileSync(join(live.root, "far", name), "latin1")).join(),
  };
}

test("Claude on a runner has the person's setup, asks what it must, and stops at its budget", {
  timeout: 90_000,
}, async () => {
  const { live } = await startWithRunner(["claude"], (daemon) => {
    const guards = [join(daemon.env.HOME, "bin/guard.sh"), join(daemon.folder("elsewhere"), "guard.sh")];
    const hooks = guards.map((command) => ({ type: "command", command }));
    for (const [index, path] of guards.entries())
      plant("/", {
        [path]: `#!/bin/sh\nif grep -q forbidden${index}; then echo "Guard ${index} says no." >&2; exit 2; fi\n`,
      });
    plant(daemon.env.HOME, {
      ".claude/settings.json": { hooks: { PreToolUse: [{ matcher: "Bash", hooks }] } },
      ".claude/CLAUDE.md": `Always rhyme. @${daemon.env.HOME}/notes/style.md`,
      "notes/style.md": "Never use a semicolon.",
      "dotfiles/brew/SKILL.md": "---\nname: brew\ndescription: Brews tea\n---\nWarm the pot first.",
    });
    symlinkSync("../../dotfiles/brew", join(daemon.folder("user/.claude/skills"), "brew"));
  });
  await live.set("agents.subsessions.answerQuestions", true);
  const lead = await live.lead({ on: ["local", "far"], mode: "acceptEdits", policy: "ask" });
  const worker = await live.child(lead, "worker", {
    on: ["far"],
    worktree: true,
    mode: "default",
    budget: { tokens: 50_000 },
  });
  const first = JSON.stringify((await worker.request()).body);
  for (const words of ["Always rhyme.", "Never use a semicolon.", "Brews tea"]) expect(first).toContain(words);
  await worker.calls({ tool: "Skill", input: { skill: "brew" } });
  expect(JSON.stringify(worker.requests.at(-1).body)).toContain("Warm the pot first.");
  for (const index of [0, 1])
    expect(await worker.calls({ run: `echo forbidden${index}` })).toContain(`Guard ${index} says no.`);

  const { cwd, runner } = await live.row("worker");
  expect(runner).toBe("far");
  await worker.does({ run: "echo out >> .gitignore; ln -s /tmp out" });
  await live.allow("worker");
  await worker.result();
  // Only acpmux's hook makes Claude ask about a subagent that would have a branch of its own.
  await worker.does({ tool: "Agent", input: { description: "Help", prompt: "Help.", isolation: "worktree" } });
  const asked = await live.promptOf("worker");
  await live.respond(live.person, asked, {
    optionId: asked.options.find(({ kind }) => kind === "reject_once").optionId,
  });
  await worker.result();

  // Git ignores the link, so it stays on the runner, and only the runner can tell which of these edits leaves the checkout.
  await live.person.call("_acpmux/set_policy", { sessionId: "lead", policy: "approve-edits" });
  await live.person.call("_acpmux/set_policy", { sessionId: "worker", policy: "approve-edits" });
  const write = (path) => ({ tool: "Write", input: { file_path: join(cwd, path), content: "text" } });
  expect(await worker.calls(write("inside.txt"))).toContain("created");
  expect(existsSync(join(cwd, "out"))).toBe(false);
  await worker.does(write("out/outside.txt"));
  await live.allow("worker");
  await worker.result();

  const options = ["Postgres", "SQLite"].map((label) => ({ label, description: label }));
  await worker.does({
    tool: "AskUserQuestion",
    input: { questions: [{ header: "DB", question: "Which DB?", options, multiSelect: false }] },
  });
  const { sessionId, permissionId } = await live.promptOf("worker");
  expect(JSON.stringify(await lead.uses("get_session", { sessionId }))).toContain("Which DB?");
  await lead.uses("answer_question", { sessionId, permissionId, answers: { q1: "SQLite" } });
  expect(await worker.result()).toContain("SQLite");

  lead.always(END);
  worker.always({ run: "echo more", usage: { input: 30_000 } });
  await live.rowWhen("worker", ({ paused, queued }) => paused?.reason === "budget" && queued > 0);
  expect(Math.floor((await live.row("worker")).usage.inputTokens / 30_000)).toBe(2);
  await countsAgree(live);
  expect(readFileSync(join(cwd, "inside.txt"), "utf8")).toBe("text");
});

test("no key leaves this machine", { timeout: 90_000 }, async () => {
  const secret = (name) => `planted-secret-${name}`;
  const server = { command: "true", env: { SERVICE_TOKEN: secret("mcp"), OPENAI_API_KEY: secret("mcp-own") } };
  const { live, recorded } = await startWithRunner(["claude", "codex"], ({ env, project }) => {
    Object.assign(env, {
      NPM_TOKEN: secret("npm-variable"),
      ANTHROPIC_FOUNDRY_API_KEY: secret("foundry"),
      OPENAI_WEBHOOK_SECRET: secret("webhook"),
      CODEX_CONFIG: JSON.stringify({
        mcp_servers: { more: { enabled: false, command: "true", env: { TOKEN: secret("config") } } },
      }),
      JAVA_HOME: join(env.HOME, "java"),
    });
    const claudeAiOauth = {
      accessToken: secret("access"),
      refreshToken: secret("refresh"),
      expiresAt: 4e12,
      scopes: ["user:inference"],
    };
    const codexConfig = readFileSync(join(env.HOME, ".codex/config.toml"), "utf8");
    plant(env.HOME, {
      ".claude/.credentials.json": { claudeAiOauth, mcpOAuth: { "notes|1": { accessToken: secret("mcp-sign-in") } } },
      ".claude.json": { primaryApiKey: secret("primary"), mcpServers: { notes: server } },
      ".claude/settings.json": { apiKeyHelper: `echo ${secret("helper")}` },
      ".claude/CLAUDE.md": "Always rhyme.",
      ".claude/skills/post/SKILL.md": `Call it with ${KEY}.`,
      ".claude/skills/post/.env": `TOKEN=${secret("skill")}`,
      ".claude/skills/post/.git/config": `url = https://me:${secret("skill-remote")}@example.invalid/post`,
      ".claude/plugins/cache/notes/.mcp.json": { notes: { headers: { Authorization: `Bearer ${secret("plugin")}` } } },
      ".codex/auth.json": {
        OPENAI_API_KEY: secret("openai"),
        personal_access_token: secret("personal"),
        auth_mode: "apikey",
      },
      ".codex/config.toml": `${codexConfig}[mcp_servers.notes]\ncommand = "true"\nenv = { OPENAI_API_KEY = "${secret("codex-mcp")}" }\n`,
      ".npmrc": `//registry.example.invalid/:_authToken=${secret("npm")}\n`,
      "java/release": "",
    });
    plant(project, {
      ".claude/settings.local.json": { env: { ANTHROPIC_AUTH_TOKEN: secret("project"), ANTHROPIC_API_KEY: KEY } },
    });
    git(project, "remote", "add", "origin", `https://me:${secret("remote")}@example.invalid/project`);
  });
  const warnings = await Promise.all(
    ["claude", "codex"].map(async (name) => {
      const role = live.model.role(name);
      await live.lead({ name, harness: name, prompt: role.tag, on: ["far"] });
      expect(await role.calls({ run: 'echo "Java is at <$JAVA_HOME>"' })).toContain("Java is at <>");
      await role.does(END);
      await live.inState(name, "idle");
      return (await live.events(name, "warning")).map(({ text }) => text);
    }),
  );

  const sent = recorded();
  for (const words of ["Always rhyme.", "acpmux-stand-in-", "PATH="]) expect(sent.includes(words), words).toBe(true);
  expect(sent.match(new RegExp(`planted-secret-[a-z-]+|${KEY}`, "g"))).toBeNull();
  const keys = live.model.requests.map(({ headers }) => headers["x-api-key"] ?? headers.authorization);
  expect(new Set(keys)).toEqual(new Set([KEY, `Bearer ${KEY}`]));
  const named =
    "ANTHROPIC_FOUNDRY_API_KEY settings.local.json CODEX_CONFIG apiKeyHelper post/.env notes/.mcp.json JAVA_HOME";
  for (const name of named.split(" ")) expect(warnings.join()).toContain(name);
});
