import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { TestDaemon } from "./daemon.js";
import { git, initRepository, writeFiles } from "./git.js";

/** A daemon whose project is a repository, and whose agents run their prompts as shell scripts. */
export class Workshop extends TestDaemon {
  /** `onNotice` names more harnesses, each with the script that it runs for a notice from the daemon. */
  prepare({ files, config = {}, onNotice = {} }) {
    const agent = join(this.folder("agent"), "shell-agent.mjs");
    copyFileSync(join(import.meta.dirname, "shell-agent.mjs"), agent);
    this.baseConfig = {
      defaultHarness: "shell",
      harnesses: Object.fromEntries(
        [["shell"], ...Object.entries(onNotice)].map(([name, ...script]) => [
          name,
          { argv: [process.execPath, agent, ...script], family: "claude" },
        ]),
      ),
    };
    this.reconfigure(config);
    writeFiles(this.env.HOME, { ".gitconfig": "[user]\nname = Test\nemail = test@example.com\n" });
    initRepository(this.project, files);
  }

  async open({ unprivileged = false, drivenClock = false, ...project } = {}) {
    this.prepare(project);
    this.drivenClock = drivenClock;
    if (unprivileged) this.dropPrivileges();
    await this.launch();
    return this;
  }

  reconfigure(config) {
    this.configure({ ...this.baseConfig, ...config });
  }

  /** Starts a session as the person, and runs `script` in it. */
  async worker(name, script = "true", fields = { worktree: true, policy: "approve-all" }) {
    await this.person.call("_acpmux/start", { name, cwd: this.project, ...fields });
    await this.sh(name, script);
    return this.row(name);
  }

  /** Resolves with what the script printed. */
  async sh(sessionId, text) {
    await this.person.call("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
    return (await this.person.call("_acpmux/last", { sessionId })).text.trim();
  }

  land(sessionId, order = {}) {
    return this.person.call("_acpmux/land", { sessionId, ...order });
  }

  git(...args) {
    const output = git(this.project, ...args);
    this.handOver();
    return output;
  }

  /** A file of the project, or undefined. */
  file(path) {
    return existsSync(join(this.project, path)) ? readFileSync(join(this.project, path), "utf8") : undefined;
  }

  async leftovers() {
    const { worktrees } = await this.person.call("_acpmux/worktree/list", {});
    const refs = this.git("for-each-ref", "--format=%(refname)")
      .split("\n")
      .filter((ref) => ref.includes("acpmux"));
    return [...worktrees.map(({ path }) => path), ...refs, ...this.git("worktree", "list").split("\n").slice(1)];
  }
}

export function openWorkshop(options?) {
  return new Workshop().open(options);
}

export const projectFile = (commands) => ({ ".acpmux.json": JSON.stringify(commands) });
