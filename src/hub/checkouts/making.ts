/** Makes the checkouts of sessions. */

import { relative, resolve } from "node:path";
import { AcpmuxError, messageOf, someOf } from "../../protocol/errors.js";
import { isWithin } from "../../protocol/paths.js";
import type { Environment } from "../../system/home.js";
import { Lanes } from "../../system/lanes.js";
import type { Checkout, Worktree } from "../../workspace/checkout.js";
import { type SavedFiles, writeMissingFrom } from "../../workspace/checkpoint.js";
import { readProjectFile } from "../../workspace/project-file.js";
import type { Target } from "../../workspace/target.js";
import { type OnUnwritten, writeMissing } from "../../workspace/unwritten-files.js";
import type { Origin } from "../../workspace/worktrees.js";
import type { Uses } from "../services.js";
import { NO_CHANGES } from "../session/rows.js";
import type { Session } from "../session/session.js";

export interface Made {
  worktree: Worktree;
  cwd: string;
  /** The project's setup command, which has yet to run. */
  setup?: string;
  warnings: string[];
}

export function checkoutOf(
  { worktrees }: Uses<"worktrees">,
  session: Session,
  variables: Record<string, string> = {},
): Checkout {
  if (session.worktree) return worktrees.open(session.worktree, session.environment, variables);
  const why = session.hasNotBegun
    ? "it has not begun"
    : session.record.worktree
      ? "its worktree went when it was landed"
      : "it has no worktree. Start a session with --worktree";
  throw new AcpmuxError("worktree.none", `${session.name} has no changes of its own to show or land: ${why}.`);
}

export async function assertFolderExists({ machine }: Uses<"machine">, session: Session): Promise<void> {
  const { worktree } = session;
  if (!worktree || session.blocker("landing")) return;
  if ((await machine.resolve(worktree.path, "/"))?.kind === "folder") return;
  throw new AcpmuxError(
    "worktree.failed",
    `${session.name}'s worktree ${worktree.path} has been deleted. What it had committed is on the branch ${worktree.branch}.`,
  );
}

/** Git in a folder. If a sandbox can write that folder, git runs in such a sandbox too. */
export function originAt(
  { worktrees, machine, sessions }: Uses<"machine" | "sessions" | "worktrees">,
  folder: string,
  env: Environment,
): Origin {
  const around = worktrees.around(folder);
  if (around?.clone) {
    const clone = worktrees.open(around, env);
    return { git: clone.git.in(folder), clone };
  }
  const sandboxPaths = sessions
    .all()
    .map(({ record }) => record.sandboxPaths)
    .find((each) => each?.inPlace && isWithin(folder, each.root));
  return { git: machine.git(folder, env, sandboxPaths), onlyOf: sandboxPaths && (sandboxPaths.gitDir ?? "") };
}

/** The checkout is removed again if the daemon dies before `Worktrees.keep`. */
export async function makeCheckout(
  services: Uses<"worktrees">,
  origin: Origin,
  { worktree, cwd }: { worktree: Worktree; cwd: string },
): Promise<Made> {
  const { git } = origin;
  const top = git.shell.isConfined ? undefined : resolve(git.folder, relative(cwd, worktree.path));
  const { setup } = await readProjectFile(
    services.worktrees.repositoryOf(worktree, git.env),
    worktree.base ?? "HEAD",
    top,
  );
  return { worktree, cwd, setup, warnings: await services.worktrees.create(worktree, cwd, origin) };
}

/** Gives a session the checkout that was made for it. Its prompts wait for the setup. */
export function moveInto(
  { sessions, worktrees }: Uses<"sessions" | "worktrees">,
  session: Session,
  { worktree, setup, warnings }: Made,
): void {
  worktrees.keep(worktrees.open(worktree, session.environment));
  sessions.apply(session, { type: "checkout_changed", fields: { worktree, changes: NO_CHANGES, onTarget: undefined } });
  for (const text of warnings) sessions.apply(session, { type: "noted", event: { kind: "warning", text } });
  if (setup) sessions.apply(session, { type: "gate_closed", blocker: { reason: "setup", command: setup } });
}

export function updateWorktree(
  { sessions, worktrees }: Uses<"sessions" | "worktrees">,
  session: Session,
  fields: Partial<Worktree>,
): void {
  if (!session.worktree) return;
  const worktree = { ...session.worktree, ...fields };
  sessions.apply(session, { type: "checkout_changed", fields: { worktree } });
  if (sessions.has(session)) worktrees.keep(worktrees.open(worktree, session.environment));
}

/** One at a time for each session, or a file that one call is still writing would look whole to another. */
const completions = new Lanes();

/** Writes the files that a full disk has kept out of the session's checkout. No snapshot is taken without them. */
export async function completeCheckout(services: Uses<"sessions" | "worktrees">, session: Session): Promise<void> {
  if (session.worktree?.unwritten) await completions.run(session.id, () => writeUnwritten(services, session));
}

async function writeUnwritten(services: Uses<"sessions" | "worktrees">, session: Session): Promise<void> {
  const { unwritten, unwrittenFrom } = session.worktree ?? {};
  if (!unwritten) return;
  const checkout = checkoutOf(services, session);
  const writing = unwrittenFrom
    ? writeMissingFrom(checkout, unwrittenFrom, unwritten)
    : writeMissing(checkout.git, unwritten);
  await writing.catch((error) => {
    throw new AcpmuxError(
      "worktree.failed",
      `${session.name}'s checkout lacks ${someOf([...unwritten])}, which git cannot write (${messageOf(error)}). Free some space, and try again.`,
    );
  });
  updateWorktree(services, session, { unwritten: undefined, unwrittenFrom: undefined });
}

/** Notes the files that a move has left out of the session's checkout, and writes them at once if there is room. */
export function mendCheckout(
  services: Uses<"sessions" | "worktrees">,
  session: Session,
  from?: SavedFiles,
): OnUnwritten {
  return (unwritten) =>
    completions.run(session.id, async () => {
      updateWorktree(services, session, { unwritten, unwrittenFrom: from });
      await writeUnwritten(services, session).catch(() => {});
    });
}

function ownerOf({ sessions }: Uses<"sessions">, { git }: Target): Session | undefined {
  return git && sessions.all().find(({ worktree }) => worktree?.path === git.folder);
}

/** Writes what an earlier move has left out of a target's checkout, if that is a session's. */
export async function completeTarget(services: Uses<"sessions" | "worktrees">, target: Target): Promise<void> {
  const owner = ownerOf(services, target);
  if (owner) await completeCheckout(services, owner);
}

/** Nothing is noted of the person's own checkout, so they are told what it lacks. */
export function mendTarget(services: Uses<"sessions" | "worktrees">, target: Target): OnUnwritten {
  const owner = ownerOf(services, target);
  if (owner) return mendCheckout(services, owner);
  return async (paths) => {
    const { git, branch } = target;
    if (!git) return;
    await writeMissing(git, paths).catch((error) => {
      throw new AcpmuxError(
        "land.failed",
        `The checkout of ${branch} in ${git.folder} now lacks ${someOf(paths, 20)}, which git cannot write (${messageOf(error)}). Free some space, bring that back with \`git restore\`, and land again.`,
      );
    });
  };
}

/** The other sessions that work in a checkout, or whose own work is to be landed on its branch. */
export function usersOf(
  { sessions }: Uses<"sessions">,
  { path, branch, gitDir }: Worktree,
  owner?: Session,
): Session[] {
  return sessions
    .all()
    .filter(
      (session) =>
        session !== owner &&
        (isWithin(session.record.cwd, path) ||
          (plannedFor(session)?.target === branch && plannedFor(session)?.gitDir === gitDir)),
    );
}

function plannedFor(session: Session): Worktree | undefined {
  return session.hasNotBegun ? session.record.worktree : session.worktree;
}
