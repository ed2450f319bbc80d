/** What the commands that start a session share. */

import { existsSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { type Command, InvalidArgumentError, Option } from "@commander-js/extra-typings";
import { randomKey } from "../client/connect.js";
import type { Budget } from "../protocol/budgets.js";
import { POLICIES, type Policy } from "../protocol/levels.js";
import type { Row } from "../protocol/rows.js";
import { resolveHome } from "../system/home.js";
import type { Cli } from "./cli.js";
import { usageError } from "./exit.js";
import { budgetOption, repeated } from "./input.js";
import { type StreamOptions, streamTurn, type Turn } from "./stream-turn.js";

export interface StartOptions {
  model?: string;
  preset?: string;
  name?: string;
  title?: string;
  cwd?: string;
  policy?: Policy;
  mode?: string;
  parent?: string;
  worktree?: boolean;
  base?: string;
  sandbox?: boolean;
  on?: string[];
  allowHost?: string[];
  allowWrite?: string[];
  approve?: string[];
  ask?: string[];
  deny?: string[];
  budget?: Budget;
  effort?: string;
  retry?: boolean;
  fallback?: string;
  review?: string;
  after?: string[];
  land?: boolean;
}

export function withLevelOptions<Args extends unknown[], Options extends Record<string, unknown>>(
  command: Command<Args, Options>,
) {
  return command
    .option("-m, --model <harness[/model]>", "the harness, and optionally its model")
    .option("-p, --preset <name>", "a preset from config.json")
    .addOption(new Option("--policy <policy>", "what the daemon approves by itself").choices(POLICIES))
    .option("--mode <mode>", "the harness's mode (default: its asking mode, or inherited)");
}

export function withStartOptions<Args extends unknown[], Options extends Record<string, unknown>>(
  command: Command<Args, Options>,
) {
  return withTeamOptions(command)
    .option("--worktree", "give it a git worktree and branch of its own")
    .option("--no-worktree", "with --sandbox: work in the folder itself")
    .option("--after <session>", "begin only once that session has landed; may be repeated", repeated)
    .option("--land", "land it on its parent's worktree when it reports that it is done");
}

/** The options that the root of a backlog takes too. */
export function withTeamOptions<Args extends unknown[], Options extends Record<string, unknown>>(
  command: Command<Args, Options>,
) {
  return withLevelOptions(command)
    .option("-n, --name <name>", "the session's name")
    .option("--title <text>", "what it is to do, in one line (default: the start of its first prompt)")
    .option("--cwd <folder>", "where it works (default: here, or its --parent's folder)")
    .option("--parent <session>", "start it under that session, and inherit from it")
    .option("--base <ref>", "begin its worktree at that branch or commit")
    .option("--sandbox", "confine it to its checkout, where it then needs to ask nothing")
    .option("--on <runner[,runner…]>", "sandbox it on the first of those that has room; local is here", runnerList)
    .option("--allow-host <host[:port]>", "let its sandbox reach that; may be repeated", repeated)
    .option("--allow-write <folder>", "let its sandbox write there; may be repeated", repeated)
    .option("--budget <amount>", "pause it and its descendants at '$5', 2M tokens or 8h; may be repeated", budgetOption)
    .option("--effort <level>", "how hard its model thinks, such as low or high")
    .option("--retry", "wait out rate limits and overloads (default: when detached, or with --fallback)")
    .option("--no-retry", "fail on them")
    .option("--fallback <harness[/model]>", "go on with that when its quota is spent for over 5 minutes")
    .option("--review <harness[/model]>", "land its work, and its descendants', only when that has approved it")
    .option("--approve <rule>", "allow that unasked; may be repeated", repeated)
    .option("--ask <rule>", "always ask for that; may be repeated", repeated)
    .option("--deny <rule>", "deny that unasked; may be repeated", repeated);
}

function runnerList(written: string, earlier: string[] = []): string[] {
  const names = written.split(",").map((name) => name.trim());
  if (names.includes("")) throw new InvalidArgumentError("Name a runner, or several with commas between them.");
  return [...earlier, ...names];
}

/** A quoted `~` is the home of whichever machine runs it. */
export function folderArgument(path: string): string {
  return path.startsWith("~/") ? path : resolve(path);
}

function workOptions({
  title,
  worktree,
  base,
  sandbox,
  on,
  allowHost,
  allowWrite,
  approve,
  ask,
  deny,
  budget,
  effort,
  retry,
  fallback,
  review,
  after,
  land,
}: StartOptions) {
  return {
    title,
    budget,
    effort,
    retry,
    fallback,
    review,
    after,
    land,
    worktree,
    base,
    on,
    sandbox: allowHost || allowWrite ? { hosts: allowHost, write: allowWrite?.map(folderArgument) } : sandbox,
    rules: approve || ask || deny ? { autoApprove: approve, ask, autoDeny: deny } : undefined,
  };
}

export function startFields(options: StartOptions, inheritsFolder = false) {
  const { model: choice, cwd, preset, name, policy, mode, parent } = options;
  const [harness, ...model] = choice?.split("/") ?? [];
  const folder = cwd === undefined && (parent !== undefined || inheritsFolder) ? undefined : resolve(cwd ?? ".");
  return {
    harness: harness || undefined,
    model: model.join("/") || undefined,
    cwd: folder,
    preset,
    name,
    policy,
    mode,
    parent,
    ...workOptions(options),
  };
}

export function startedLine({ name, harness, mode, levelFrom }: Row): string {
  return `${name}: ${harness} in mode ${mode ?? "(its own)"}, ${levelFrom}`;
}

type SessionOptions = StartOptions & StreamOptions & { detach?: boolean; fork?: string; rm?: boolean };

/** Streams the reply to the first prompt. Without one, or detached, it prints the session's name. */
export async function startAndStream(
  cli: Cli,
  options: SessionOptions,
  prompt: ContentBlock[] | undefined,
): Promise<void> {
  if (options.detach && (options.rm || options.timeout !== undefined))
    throw usageError("--rm and --timeout wait for the turn, so they cannot go with --detach. A --budget can.");
  const { row, turn } = await startSession(cli, options, prompt);
  if (!prompt || options.detach) return cli.result(row, row.name);
  await streamTurn(cli, turn, options).finally(async () => {
    for (const why of options.rm ? (await cli.call("_acpmux/remove", { sessionId: row.sessionId })).kept : [])
      cli.warn(why);
  });
}

export async function startSession(
  cli: Cli,
  options: SessionOptions,
  prompt: ContentBlock[] | undefined,
): Promise<{ row: Row; turn: Turn }> {
  await offerPassphraseSetup(cli, options.detach ?? false);
  const promptId = randomKey();
  const isUnattended = options.detach || prompt === undefined || options.fallback !== undefined;
  const row = await cli.persist("_acpmux/start", {
    ...startFields(options, options.fork !== undefined),
    retry: options.retry ?? (await cli.ifSupported("_acpmux/start", "retry", isUnattended)),
    fork: options.fork,
    wake: cli.insideAgent && options.detach,
    prompt,
    promptId,
    idempotencyKey: promptId,
  });
  if (!options.quiet) cli.note(startedLine(row));
  for (const warning of row.warnings ?? []) cli.warn(warning);
  return { row, turn: { sessionId: row.sessionId, name: row.name, promptId, afterSeq: 0 } };
}

/** The first passphrase can only be set while no agent runs, so the time to bring it up is before the first start. */
export async function offerPassphraseSetup(cli: Cli, detached: boolean): Promise<void> {
  const { enrolled, actor } = await (await cli.client()).greeting();
  if (enrolled || actor !== "local") return;
  const offered = join(resolveHome().dir, "enrolment-offered");
  if (cli.interactive && !cli.json && !existsSync(offered)) {
    const [{ confirm }, { enrol }] = await Promise.all([import("./ask.js"), import("./person.js")]);
    if (
      await confirm("Set a passphrase now? It is how acpmux tells you from your agents when you allow something.", true)
    ) {
      await enrol(cli, {});
      return;
    }
    writeFileSync(offered, "");
  }
  if (detached) cli.warn("Nobody is enrolled, so nobody can allow what this session asks. Run `acpmux person setup`.");
}
