import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { TestDaemon } from "../../support/daemon.js";
import { ModelServer } from "./model.js";

const CHECKOUT = resolve(import.meta.dirname, "../../..");
const HARNESSES = join(CHECKOUT, ".cache/harness-home/harnesses");

/** Long enough to be taken for a secret. */
export const KEY = "dummy-key-of-the-live-tests";

/** A daemon with the real harnesses, each pointed at the scripted model server with a dummy key. */
class LiveDaemon extends TestDaemon {
  model = new ModelServer();
  modelUrl = "";

  async setUp({ unprivileged = [], sandboxed = false, drivenClock = false, prepare = (_live) => {} } = {}) {
    this.drivenClock = drivenClock;
    const url = await this.model.listen();
    this.modelUrl = url;
    const scratch = this.folder("tmp");
    const provider = {
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: `${url}/v1`, apiKey: KEY },
      models: { one: { cost: { input: 1000, output: 0 }, limit: { context: 200_000, output: 8000 } }, two: {} },
    };
    Object.assign(this.env, {
      ...{ TMPDIR: scratch, CLAUDE_CODE_TMPDIR: scratch, XDG_RUNTIME_DIR: scratch, SHELL: "/bin/bash" },
      ...{ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
      ...{
        SCRIPTED_KEY: KEY,
        GEMINI_API_KEY: KEY,
        GOOGLE_GEMINI_BASE_URL: url,
        GEMINI_MODEL: "gemini-2.5-flash",
      },
      ...Object.fromEntries(
        ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"].map((what) => [
          `OPENCODE_DISABLE_${what}`,
          "true",
        ]),
      ),
      OPENCODE_CONFIG_CONTENT: JSON.stringify({ model: "scripted/one", provider: { scripted: provider } }),
      // OpenCode would otherwise try to fetch its plugin package.
      npm_config_offline: "true",
      CLAUDE_CODE_MAX_RETRIES: "1",
    });
    writeFileSync(
      join(this.folder("user/.codex"), "config.toml"),
      `model = "gpt-5.5"\nmodel_provider = "scripted"\ncheck_for_update_on_startup = false\n[analytics]\nenabled = false\n` +
        `[features]\nplugins = false\n` +
        `[model_providers.scripted]\nname = "scripted"\nbase_url = "${url}/v1"\nwire_api = "responses"\nenv_key = "SCRIPTED_KEY"\n` +
        "request_max_retries = 0\nstream_max_retries = 1\n",
    );
    const geminiSettings = {
      security: { auth: { selectedType: "gemini-api-key" } },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false, maxAttempts: 1 },
      privacy: { usageStatisticsEnabled: false },
    };
    writeFileSync(join(this.folder("user/.gemini"), "settings.json"), JSON.stringify(geminiSettings));
    this.configure({});
    await prepare(this);
    // Outside a sandbox, root is not offered Claude's bypass.
    if ((sandboxed || unprivileged.includes("claude")) && process.getuid() === 0) {
      execFileSync("cp", [
        "-a",
        ...new Set(unprivileged.map((name) => join(HARNESSES, name))),
        this.folder("home/harnesses"),
      ]);
      this.dropPrivileges();
    } else symlinkSync(HARNESSES, join(this.home, "harnesses"));
    await this.launch();
    return this;
  }

  /** Starts a session as the person, and returns the role that plays its model. */
  async lead(fields = {}) {
    const role = this.model.role("lead");
    await this.person.call("_acpmux/start", {
      name: "lead",
      harness: "claude",
      cwd: this.project,
      prompt: role.tag,
      ...fields,
    });
    return role;
  }

  /** Has `parent`'s model start a child with its tool. */
  async child(parent, name, fields = {}) {
    const role = this.model.role(name);
    const row = await parent.uses("start_session", { name, prompt: role.tag, wake: false, ...fields });
    if (row.error) throw new Error(row.error.message);
    return role;
  }

  async allow(name) {
    const prompt = await this.promptOf(name);
    await this.respond(this.person, prompt, {
      optionId: prompt.options.find(({ kind }) => kind === "allow_once").optionId,
    });
  }

  /** Kills the processes of a session's agent, as a crash would. */
  async killAgent(name) {
    const { sessionId } = await this.row(name);
    for (const pid of readdirSync("/proc").filter((entry) => /^\d+$/.test(entry))) {
      try {
        if (readFileSync(`/proc/${pid}/environ`, "latin1").includes(`ACPMUX_SESSION_ID=${sessionId}`))
          process.kill(Number(pid), "SIGKILL");
      } catch {
        // It has gone already, or is another user's.
      }
    }
    await this.rowWhen(name, ({ live }) => !live);
  }

  override async close() {
    await super.close();
    this.model.close();
  }
}

export function startLive(options?) {
  return new LiveDaemon().setUp(options);
}
