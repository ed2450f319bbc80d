/** Proposing work to a forge, with the person's own git and `gh`. */

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { AcpmuxError } from "../protocol/errors.js";
import { userHomeOf } from "../system/home.js";
import { run } from "../system/run.js";
import type { WritablePlaces } from "../system/writable-places.js";
import type { Checkout } from "./checkout.js";
import { GitError, gitEnvironment } from "./git.js";
import { worktreesOf } from "./repository.js";

export interface Proposal {
  title: string;
  body: string;
  draft: boolean;
}

/** The pull request of one checkout. It is made against the target as the remote has it, and never as it is here. */
export class PullRequest {
  private constructor(
    private readonly checkout: Checkout,
    private readonly places: WritablePlaces,
    /** The person's own checkout, whose hooks are how Git LFS uploads. */
    private readonly folder: string,
    private readonly base: { remote: string; branch: string },
    private readonly pushRemote: string,
  ) {}

  static async against(target: string, checkout: Checkout, places: WritablePlaces): Promise<PullRequest> {
    const { repository, worktree } = checkout;
    const keys = [
      `branch.${target}.remote`,
      `branch.${target}.merge`,
      `branch.${target}.pushRemote`,
      "remote.pushDefault",
    ];
    const [tracked, merge, own, usual] = await Promise.all(keys.map((key) => repository.ask("config", key)));
    const base =
      tracked && tracked !== "." && merge
        ? { remote: tracked, branch: merge.replace("refs/heads/", "") }
        : { remote: "origin", branch: target };
    const folder = (await worktreesOf(repository))[0]?.path ?? worktree.gitDir;
    const request = new PullRequest(checkout, places, folder, base, own ?? usual ?? base.remote);
    await request.assertCanBeMade();
    return request;
  }

  get baseName(): string {
    return `${this.base.remote}/${this.base.branch}`;
  }

  /** Fetches the commit that the remote has the target at. */
  async fetchBase(): Promise<string> {
    const { remote, branch } = this.base;
    const tip = await this.commitAt(remote, branch);
    if (!tip)
      throw new AcpmuxError(
        "land.no_target",
        `${remote} has no branch ${branch} to propose the work to, and your unpushed commits are not pushed for you. Push ${branch}, and land again.`,
      );
    if (!(await this.checkout.repository.commitOf(tip)))
      await this.step(
        "git",
        "fetch",
        "--quiet",
        "--no-tags",
        "--no-write-fetch-head",
        "--no-recurse-submodules",
        "--",
        remote,
        tip,
      );
    return tip;
  }

  /** Replaces only what acpmux pushed before. The lease names that commit, since a single-branch clone remembers none. */
  async push(commit: string, earlier: readonly string[]): Promise<void> {
    const ref = `refs/heads/${this.checkout.worktree.branch}`;
    const url = await this.urlOf(this.pushRemote, "--push");
    const there = await this.commitAt(url, this.checkout.worktree.branch);
    const isOurs = !there || earlier.includes(there) || (await this.checkout.repository.contains(commit, there));
    if (!isOurs)
      throw new AcpmuxError(
        "land.failed",
        `Someone else has pushed to ${this.checkout.worktree.branch} on ${this.pushRemote}, so nothing was pushed. Merge that into the worker's checkout, and land again.`,
      );
    const lease = `--force-with-lease=${ref}:${there ?? ""}`;
    await this.step("git", "push", "--quiet", "--no-follow-tags", lease, "--", this.pushRemote, `${commit}:${ref}`);
  }

  /** Resolves with the pull request's address. */
  async open({ title, body, draft }: Proposal): Promise<string> {
    const [from, to] = [await this.urlOf(this.pushRemote, "--push"), await this.urlOf(this.base.remote)];
    const remotes = (await this.checkout.repository.run("remote")).split("\n");
    // With several remotes, gh may choose another as the base, where only `OWNER:BRANCH` finds the branch.
    const owner = remotes.length > 1 || from !== to ? repositoryAt(from)?.owner : undefined;
    // Left to itself, gh chooses by the remotes' names. That suits a cloned fork, whose `origin` is not the base.
    const namesBase = from !== to || (remotes.length > 1 && this.base.remote !== "origin");
    const repository = namesBase && repositoryAt(to);
    const said = await this.step(
      ...[
        "gh",
        "pr",
        "create",
        ...(repository
          ? ["--repo", `${await this.forgeAt(repository.host, to)}/${repository.owner}/${repository.name}`]
          : []),
      ],
      ...["--head", [owner ?? [], this.checkout.worktree.branch].flat().join(":"), "--base", this.base.branch],
      ...["--title", title, "--body", body, ...(draft ? ["--draft"] : [])],
    ).catch((error) => /already exists:[;\s]+(https?:[^\s)]+)/.exec(String(error))?.[1] ?? Promise.reject(error));
    return said.split("\n").at(-1) ?? "";
  }

  private async assertCanBeMade(): Promise<void> {
    const { places, folder, checkout } = this;
    if (!(await checkout.repository.run("remote")) && this.base.remote === "origin")
      throw new AcpmuxError(
        "land.no_target",
        "This repository has no remote to open a pull request on. Add one with `git remote add origin URL`, or land without --pr.",
      );
    places.assertUntouched(join(userHomeOf(checkout.repository.env), ".config/gh"), "The settings folder of gh,");
    // A hook runs the project's own scripts.
    const hook = await this.step("git", "rev-parse", "--git-path", "hooks/pre-push");
    if (existsSync(resolve(folder, hook)))
      places.assertUntouched(folder, "The checkout in which git's pre-push hook would run,");
    await this.step("gh", "--version");
  }

  /** The host of an SSH address may be an alias. gh resolves that for a remote, and not for `--repo`. */
  private async forgeAt(host: string, url: string): Promise<string> {
    if (/^(https?|git):/.test(url)) return host;
    const settings = await this.step("ssh", "-G", "--", host).catch(() => "");
    const real = /^hostname (\S+)$/m.exec(settings)?.[1] ?? host;
    return real === "ssh.github.com" ? "github.com" : real;
  }

  private async urlOf(remote: string, ...flags: string[]): Promise<string> {
    return (await this.checkout.repository.ask("remote", "get-url", ...flags, "--", remote)) ?? remote;
  }

  private async commitAt(remote: string, branch: string): Promise<string | undefined> {
    const listed = await this.step("git", "ls-remote", "--", remote, `refs/heads/${branch}`);
    return listed
      .split("\n")
      .find((line) => line.endsWith(`\trefs/heads/${branch}`))
      ?.split("\t")[0];
  }

  private async step(...argv: string[]): Promise<string> {
    const env = { ...gitEnvironment(this.checkout.repository.env), GIT_TERMINAL_PROMPT: "0", GH_PROMPT_DISABLED: "1" };
    const finished = await run(this.places.safeCommand({ argv, cwd: this.folder, env }));
    if (finished.code === 0) return finished.stdout.toString().trim();
    const way =
      argv[0] === "gh"
        ? "gh is installed and signed in"
        : `you can fetch from ${this.base.remote} and push to ${this.pushRemote}`;
    throw new AcpmuxError(
      "land.failed",
      `\`${argv.slice(0, 2).join(" ")}\` failed (${new GitError(finished).message}). Check that ${way}.`,
    );
  }
}

/** Reads `https://HOST/OWNER/NAME.git` and `git@HOST:OWNER/NAME.git`. */
function repositoryAt(url: string): { host: string; owner: string; name: string } | undefined {
  const [, host, owner, name] =
    /^(?:(?:https?|ssh|git):\/\/)?(?:[^@/]+@)?([^/:]+)(?::\d+(?=\/))?[/:]([^/]+)\/([^/]+?)(?:\.git)?\/?$/.exec(url) ??
    [];
  return host && owner && name ? { host, owner, name } : undefined;
}
