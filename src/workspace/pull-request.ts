import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { AcpmuxError } from "../protocol/errors.js";
import { userHomeOf } from "../system/home.js";
import { run } from "../system/run.js";
import type { WritablePlaces } from "../system/writable-places.js";
import type { Checkout } from "./checkout.js";
import { GitError, gitEnvironment } from "./git.js";
import { worktreesOf } from "./repository.js";

/** Pushes the commit as the checkout's branch, and opens a pull request with the user's `gh`. Returns its address, or the `earlier` one. */
export async function openPullRequest(
  checkout: Checkout,
  target: string,
  commit: string,
  places: WritablePlaces,
  earlier?: string,
): Promise<string> {
  const { repository, worktree } = checkout;
  const remote = (await repository.ask("config", `branch.${target}.remote`)) ?? "origin";
  // In the user's own checkout and with its hooks, which is how Git LFS uploads.
  const cwd = (await worktreesOf(repository))[0]?.path ?? worktree.gitDir;
  const env = { ...gitEnvironment(repository.env), GIT_TERMINAL_PROMPT: "0", GH_PROMPT_DISABLED: "1" };
  places.assertUntouched(join(userHomeOf(env), ".config/gh"), "The settings folder of gh,");
  // A hook runs the project's own scripts.
  const hook = await repository.in(cwd).script("env -u GIT_CONFIG_COUNT git rev-parse --git-path hooks/pre-push");
  if (existsSync(resolve(cwd, hook)))
    places.assertUntouched(cwd, "The checkout in which git's pre-push hook would run,");
  const step = async (...argv: string[]) => {
    const finished = await run(places.safeCommand({ argv, cwd, env }));
    if (finished.code === 0) return finished.stdout.toString().trim();
    throw new AcpmuxError(
      "land.failed",
      `\`${argv.slice(0, 2).join(" ")}\` failed (${new GitError(finished).message}). Check that gh is installed and ` +
        `signed in, and that you can push to ${remote}.`,
    );
  };
  await step("gh", "--version");
  await step("git", "push", "--quiet", "--force-with-lease", remote, `${commit}:refs/heads/${worktree.branch}`);
  if (earlier) return earlier;
  const subjects = await repository.run(
    "log",
    "--reverse",
    "--no-merges",
    "--format=%s",
    `refs/heads/${target}..${commit}`,
  );
  const [title = worktree.branch] = subjects.split("\n");
  const body = subjects.replace(/^/gm, "- ");
  const said = await step(
    "gh",
    "pr",
    "create",
    "--head",
    worktree.branch,
    "--base",
    target,
    "--title",
    title,
    "--body",
    body,
  );
  return said.split("\n").at(-1) ?? "";
}
