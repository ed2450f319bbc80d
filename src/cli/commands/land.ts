import { randomKey } from "../../client/connect.js";
import { AcpmuxError, hasReason, type Reason, someOf, WORKER_CAN_MEND } from "../../protocol/errors.js";
import type { Params } from "../../protocol/methods/index.js";
import type { Landed } from "../../protocol/rows.js";
import { landedLine } from "../../transcript/wording.js";
import type { Cli, Register } from "../cli.js";
import { examples } from "../cli.js";
import { interrupted } from "../exit.js";
import { repeated } from "../input.js";
import { oneLine } from "../output.js";
import { printLanded } from "../print-landed.js";

export const landCommand: Register = (program, cli) => {
  program
    .command("land")
    .description("Merge sessions' work into the branch that it came from, if the project's check passes on the result")
    .argument("<sessions...>", "they are checked together, and land in order; the first failure stops the rest")
    .option("--expect <commit>", "refuse if the work has changed since the diff that named this commit")
    .option("--without <session>", "leave out the work that this session has landed on it; may be repeated", repeated)
    .option("--review <harness[/model]>", "land it only if that approves")
    .option("--no-review", "land it without the review that it was started with")
    .option("--squash", "land it as one commit")
    .option("--no-check", "do not run the check")
    .option("--keep", "keep the worktree")
    .option("--pr", "push it and open a pull request with gh, and move no branch")
    .option("--draft", "with --pr: open it as a draft")
    .addHelpText(
      "after",
      examples(
        "acpmux land api docs",
        "acpmux land api --expect 3f2a9c1e",
        "acpmux land lead --without docs",
        "acpmux land api --squash --pr",
      ),
    )
    .action(async (given, options) => {
      const names = [...new Set(given)];
      if (names.length > 1 && (options.expect !== undefined || options.without))
        throw new AcpmuxError(
          "request.invalid",
          `--${options.without ? "without" : "expect"} names the work of one session. Land them one by one.`,
        );
      if (names.length > 1 && (await landTogether(cli, names, options))) return;
      for (const index of names.keys()) await landOne(cli, names.slice(index), options);
    });
};

/** Lands the first of `names`. The others are those that wait behind it. */
export async function landOne(
  cli: Cli,
  names: string[],
  options: Omit<Params<"_acpmux/land">, "sessionId">,
): Promise<void> {
  const [sessionId = ""] = names;
  // A host knows its sessions without its own name before them.
  const host = sessionId.slice(0, sessionId.indexOf("/") + 1);
  const without = options.without?.map((name) => (name.startsWith(host) ? name.slice(host.length) : name));
  if (cli.interactive && options.review !== false) await announceReview(cli, sessionId, options.review);
  const landing = cli.persist("_acpmux/land", { sessionId, ...options, without });
  tell(
    cli,
    sessionId,
    await unlessInterrupted(cli, sessionId, landing).catch((error) => stopAt(cli, names, error, !without)),
  );
}

/** The land is the daemon's, so Ctrl-C only stops the waiting, and must not look as if it did more. */
function unlessInterrupted(cli: Cli, name: string, landing: Promise<Landed>): Promise<Landed> {
  return new Promise((resolve, reject) => {
    const leave = () => {
      cli.note(
        `\nThe land goes on. \`acpmux session stop ${name}\` calls it off, and \`acpmux undo ${name}\` takes it back.`,
        "yellow",
      );
      reject(interrupted());
    };
    process.once("SIGINT", leave);
    landing.then(resolve, reject).finally(() => process.off("SIGINT", leave));
  });
}

/** False if they must be landed one by one: a session is a host's, or the daemon is older than this command. */
async function landTogether(
  cli: Cli,
  sessionIds: string[],
  options: Omit<Params<"_acpmux/land_all">, "sessionIds">,
): Promise<boolean> {
  if (sessionIds.some((name) => name.includes("/"))) return false;
  const outcome = await cli
    .persist("_acpmux/land_all", { sessionIds, ...options })
    .catch((error) => (hasReason(error, "method.not_found") ? undefined : Promise.reject(error)));
  if (!outcome) return false;
  const { landed, failure } = outcome;
  for (const [index, each] of landed.entries()) tell(cli, sessionIds[index] ?? "", each);
  if (failure)
    await stopAt(cli, sessionIds.slice(landed.length), new AcpmuxError(failure.reason as Reason, failure.message));
  return true;
}

/** A review can take many minutes, in which the command would otherwise say nothing. */
async function announceReview(cli: Cli, sessionId: string, named: string | undefined): Promise<void> {
  const reviewer = named ?? (await cli.persist("_acpmux/info", { sessionId })).review;
  if (reviewer) cli.note(`After the check, ${reviewer} reviews it. \`acpmux ls --tree\` shows that session.`);
}

function tell(cli: Cli, name: string, landed: Landed): void {
  printLanded(cli, landed, `${name}: ${landedLine(landed)}.${whoseBranch(name, landed)}`);
  if (landed.squashedBecause) cli.note(`It went in as one commit, because ${landed.squashedBecause}.`);
  if (landed.runsCode) cli.note(`These run code: ${oneLine(someOf(landed.runsCode, 10), 1000)}`, "yellow");
  if (landed.kept) cli.note(landed.kept);
}

/** A host lands in its own repository, where the branch may well have the same name as one here. */
function whoseBranch(name: string, { files, target, url }: Landed): string {
  const host = name.slice(0, Math.max(0, name.indexOf("/")));
  if (!host || url) return "";
  return ` That is ${target} in ${host}'s repository, not yours${files > 0 ? ": fetch it from there to have the work" : ""}.`;
}

/** The first of `names` has failed, and so the others stay as they are. `isWorkers`: the failure is its worker's to mend. */
function stopAt(cli: Cli, [failed = "", ...rest]: string[], error: unknown, isWorkers = true): Promise<never> {
  if (rest.length > 0) cli.note(`Not landed, because ${failed} comes first and failed: ${rest.join(", ")}.`);
  return isWorkers ? offerToSend(cli, failed, error) : Promise.reject(error);
}

async function offerToSend(cli: Cli, sessionId: string, error: unknown): Promise<never> {
  if (!hasReason(error, ...WORKER_CAN_MEND) || cli.json) throw error;
  if (!cli.interactive)
    throw new AcpmuxError(
      error.reason,
      `${error.message}\nTo have it mended, pass that on with \`acpmux send ${sessionId}\`.`,
    );
  cli.note(error.message, "red");
  const isSent = await (await import("../ask.js")).confirm(
    `Send that to ${sessionId}?`,
    true,
    new AbortController().signal,
  );
  if (isSent)
    await cli.persist("_acpmux/send", { sessionId, prompt: error.message, literal: true, promptId: randomKey() });
  throw new AcpmuxError(
    error.reason,
    `Not landed.${isSent ? ` ${sessionId} is mending it: \`acpmux wait ${sessionId}\`, then land again.` : ""}`,
  );
}
