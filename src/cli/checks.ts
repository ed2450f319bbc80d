/** What `acpmux doctor` looks at. */
import { statSync } from "node:fs";
import { hasReason, messageOf } from "../protocol/errors.js";
import type { HarnessRow } from "../protocol/rows.js";
import { VERSION } from "../protocol/version.js";
import { resolveHome } from "../system/home.js";
import type { Cli } from "./cli.js";
import { shortPath } from "./show-rows.js";

export interface Finding {
  check: string;
  status: "ok" | "note" | "warning" | "problem";
  detail: string;
  fix?: string;
}

const OLDEST_NODE = "20.19.0";

export async function* findings(cli: Cli): AsyncGenerator<Finding> {
  const { node } = process.versions;
  if (node.localeCompare(OLDEST_NODE, "en", { numeric: true }) >= 0)
    yield { check: "node", status: "ok", detail: node };
  else yield { check: "node", status: "problem", detail: node, fix: `Install Node ${OLDEST_NODE} or later.` };
  try {
    yield* daemonFindings(cli);
  } catch (error) {
    yield { check: "daemon", status: "problem", detail: "It cannot be used.", fix: messageOf(error) };
    return;
  }
  // No harness can be started until those are mended.
  if ((await (await cli.client()).greeting()).problems?.length) return;
  yield await sandboxFinding(cli);
  const { harnesses } = await cli.call("_acpmux/harnesses", {});
  for (const finding of harnesses.map((harness) => harnessFinding(cli, harness))) yield await finding;
  if (harnesses.some(({ path }) => path)) return;
  yield {
    check: "harnesses",
    status: "problem",
    detail: "None was found.",
    fix: "Run `acpmux harness install claude`.",
  };
}

async function* daemonFindings(cli: Cli): AsyncGenerator<Finding> {
  const { version, pid, enrolled, problems, webUrl } = await cli.call("_acpmux/status", {});
  const { dir, socket } = resolveHome();
  yield privacyOf("home", dir, "700");
  yield privacyOf("socket", socket, "600");
  const detail = `${version}, process ${pid}, dashboard at ${webUrl}`;
  const replace = `This command is ${VERSION}. Run \`acpmux daemon stop\`; no turn is lost.`;
  yield version === VERSION
    ? { check: "daemon", status: "ok", detail }
    : { check: "daemon", status: "warning", detail, fix: replace };
  for (const fix of problems) yield { check: "daemon", status: "problem", detail: "It reports a problem.", fix };
  for (const { name, state, problem } of (await cli.call("_acpmux/host/list", {})).hosts) {
    yield { check: "host", status: problem ? "warning" : "ok", detail: `${name} is ${state}`, fix: problem };
  }
  yield enrolled
    ? { check: "person", status: "ok", detail: "enrolled" }
    : {
        check: "person",
        status: "warning",
        detail: "Nobody can allow what a detached session asks.",
        fix: "Run `acpmux person setup`.",
      };
}

/** Only a warning, since everything else works without a sandbox. */
function sandboxFinding(cli: Cli): Promise<Finding> {
  return cli.call("_acpmux/sandbox/probe", {}).then(
    () => ({ check: "sandbox", status: "ok", detail: "a probe could not write, read or connect outside it" }),
    (error) => withoutBubblewrap(cli, messageOf(error)),
  );
}

async function withoutBubblewrap(cli: Cli, why: string): Promise<Finding> {
  const { runners } = await cli.call("_acpmux/runners", {}).catch(() => ({ runners: [] }));
  const container = runners.find(({ kind }) => kind === "image")?.name;
  if (!container) return { check: "sandbox", status: "warning", detail: "--sandbox is refused.", fix: why };
  const { findings } = await cli.call("_acpmux/runner/check", { name: container });
  const fault = findings.find(({ what, ok }) => what === "job" && !ok);
  if (!fault) return { check: "sandbox", status: "ok", detail: `the container runner ${container}` };
  return {
    check: "sandbox",
    status: "warning",
    detail: `The container runner ${container} does not start.`,
    fix: fault.detail,
  };
}

function privacyOf(check: string, path: string, mode: string): Finding {
  if ((statSync(path).mode & 0o077) === 0) return { check, status: "ok", detail: shortPath(path) };
  return { check, status: "problem", detail: `${path} is open to other users.`, fix: `Run \`chmod ${mode}\` on it.` };
}

async function harnessFinding(
  cli: Cli,
  { name: check, family, path, source, isDefault, package: pinned }: HarnessRow,
): Promise<Finding> {
  const install = pinned
    ? `Run \`acpmux harness install ${family}\`.`
    : "Put it on your PATH, or name it in config.json.";
  if (!path) return { check, status: isDefault ? "problem" : "note", detail: "not found", fix: install };
  try {
    const { version, signedIn, signIn, unknownModes } = await cli.call("_acpmux/harness/check", { harness: check });
    const starts = `${version ?? "no version given"}, starts`;
    if (signedIn === false)
      return {
        check,
        status: "problem",
        detail: `${starts}, not signed in`,
        fix: `Sign in: ${signIn ?? "use its own command"}.`,
      };
    const detail = `${starts}, ${signedIn ? "signed in" : "asks for no sign-in"} (${shortPath(path)})`;
    if (unknownModes.length > 0) {
      const fix = `These modes count as full access until families.${family}.modes in config.json ranks them: ${unknownModes.join(", ")}.`;
      return { check, status: "warning", detail, fix };
    }
    if (!pinned || source === "config" || pinned.endsWith(`@${version}`)) return { check, status: "ok", detail };
    return { check, status: "warning", detail, fix: `acpmux is tested with ${pinned}. ${install}` };
  } catch (error) {
    const detail = hasReason(error, "harness.auth_required") ? "not signed in" : "does not start";
    return { check, status: "problem", detail, fix: messageOf(error) };
  }
}
