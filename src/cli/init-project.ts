import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { AcpmuxError, hasReason } from "../protocol/errors.js";
import { textAt } from "../protocol/json.js";
import { decodeSettings, parseSettings } from "../protocol/settings-file.js";
import { shellQuote } from "../system/programs.js";
import { confirm } from "./ask.js";
import type { Cli } from "./cli.js";
import { OpenSandbox } from "./open-sandbox.js";
import { oneLine } from "./output.js";
import { type Commands, proposeCommands } from "./propose-project.js";

const NAME = ".acpmux.json";
/** A registry that keeps its files on a second host. That one is wanted only once the first has answered. */
const COMPANIONS: Record<string, string> = {
  "pypi.org": "files.pythonhosted.org",
  "index.crates.io": "static.crates.io",
  "proxy.golang.org": "sum.golang.org",
};
const MOST_ROUNDS = 4;

export async function initProject(cli: Cli, folder: string, yes: boolean): Promise<void> {
  const top = topOf(folder);
  const path = join(top, NAME);
  const exists = existsSync(path);
  const commands = exists ? commandsIn(path) : proposeCommands(top);
  if (!commands.setup && !commands.check)
    throw new AcpmuxError(
      "request.invalid",
      `There is nothing here to tell a setup or a check by. Write them in ${path}, as in {"setup": "make", "check": "make test"}, and run this again.`,
    );
  const text = `${JSON.stringify(commands, null, 2)}\n`;
  if (!yes && !cli.interactive) {
    cli.result({ path, ...commands, written: false }, text.trimEnd());
    return cli.note(`Nothing was ${exists ? "run" : `written to ${path}`}. Run it in a terminal, or with --yes.`);
  }
  cli.note(`${path}${exists ? "" : " would be"}:\n${text.trimEnd()}`);
  const agree = (question: string) => (yes ? Promise.resolve(true) : confirm(question, true));
  if (!(await agree(exists ? "Try that in a sandbox?" : "Write that, and try it in a sandbox?"))) return;
  if (!exists) writeFileSync(path, text);

  const granted: string[] = [];
  let outcome = await tryOnce(cli, top, commands, true);
  for (let round = 1; outcome.failed && outcome.wanted.length > 0 && round < MOST_ROUNDS; round++) {
    const hosts = [...new Set(outcome.wanted.flatMap((host) => [host, COMPANIONS[host] ?? []].flat()))];
    if (!(await agree(`It wanted ${oneLine(hosts.join(", "), 1000)}. Let every sandbox of this project reach that?`)))
      break;
    await grant(cli, top, hosts);
    granted.push(...hosts);
    outcome = await tryOnce(cli, top, commands, false);
  }
  const { failed, wanted } = outcome;
  const isReady = !failed && commands.check !== undefined;
  const verdict = failed
    ? `Not ready: the ${failed} fails in a sandbox. \`acpmux sandbox\` opens one to look in. Mend ${NAME} or the project, commit, and run this again.`
    : isReady
      ? `Ready: the setup and the check pass in a clean sandbox.${exists ? "" : ` Commit ${NAME}.`}`
      : `Not ready: there is no check, so work would land unchecked. Add "check" to ${NAME}.`;
  if (granted.length > 0) cli.note(`Granted to this project: ${granted.join(", ")}.`);
  if (wanted.length > 0)
    cli.note(`Refused, and an agent would have to ask: ${oneLine(wanted.join(", "), 1000)}.`, "yellow");
  cli.result({ path, ...commands, written: !exists, ready: isReady, failed, granted, refused: wanted }, verdict);
  if (!isReady) process.exitCode = 1;
}

/** Without a terminal nobody was shown the hosts, so a refusal has to name them. */
async function grant(cli: Cli, folder: string, hosts: string[]): Promise<void> {
  try {
    await cli.call("_acpmux/grants/add", { folder, hosts, rules: [] });
  } catch (error) {
    if (!hasReason(error, "permission.person_required")) throw error;
    const command = ["acpmux rules", ...hosts.map((host) => `--allow-host ${shellQuote(host)}`)].join(" ");
    cli.note(`Not ready: it wanted hosts that are not granted. To grant them: ${oneLine(command, 1000)}`, "yellow");
    throw error;
  }
}

/** Each try has a new checkout, so that nothing passes thanks to what a failed one left. */
async function tryOnce(cli: Cli, top: string, commands: Commands, isFirst: boolean) {
  const sandbox = await OpenSandbox.open(cli, { cwd: top, refuseAll: true });
  try {
    const atStart = await sandbox.news();
    if (isFirst) sandbox.tell(atStart);
    let failed: keyof Commands | undefined;
    for (const step of ["setup", "check"] as const) {
      const command = commands[step];
      if (!command || failed) continue;
      cli.note(`$ ${command}`);
      if ((await sandbox.run(["/bin/sh", "-c", command], { asAgent: false })) !== 0) failed = step;
    }
    const wanted = (await sandbox.news()).flatMap((event) =>
      event.kind === "network_refused" && event.why === "the user denied it" ? event.host : [],
    );
    return { failed, wanted };
  } finally {
    await sandbox.close(true);
  }
}

function commandsIn(path: string): Commands {
  const written = parseSettings(decodeSettings(readFileSync(path), NAME), NAME);
  return { setup: textAt(written, "setup") || undefined, check: textAt(written, "check") || undefined };
}

function topOf(folder: string, from = folder): string {
  if (existsSync(join(folder, ".git"))) return folder;
  if (folder !== dirname(folder)) return topOf(dirname(folder), from);
  throw new AcpmuxError(
    "cwd.invalid",
    `${from} is in no git repository. Run \`git init\` and commit the project first.`,
  );
}
