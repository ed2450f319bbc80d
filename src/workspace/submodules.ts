/** Puts a checkout's submodules at the commits that it names. */

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../protocol/errors.js";
import { withoutUserInfo } from "../protocol/hosts-and-ports.js";
import { isWithin } from "../protocol/paths.js";
import { type Git, pipe } from "./git.js";
import { submodulesOf } from "./inner-repositories.js";

export interface Unfilled {
  path: string;
  why: string;
  /** The person's own checkout, or a worker's, has this submodule. So the project may well need it. */
  isInUse: boolean;
}

/**
 * Each submodule comes from the real repository's copy where there is one, so that no network is needed. A commit that
 * this copy lacks is looked for in the `others` checkouts, and only then at the submodule's remote.
 */
export async function updateSubmodules(git: Git, gitDir: string, others: Git[] = []): Promise<Unfilled[]> {
  const unfilled: Unfilled[] = [];
  for (const [name, path] of await submodulesOf(git)) {
    const commit = /^160000 (\w+)/.exec(await git.run("--literal-pathspecs", "ls-files", "--stage", "--", path))?.[1];
    if (!commit) continue;
    const local = join(gitDir, "modules", name);
    const copy = isWithin(local, join(gitDir, "modules")) && existsSync(local) ? local : undefined;
    const theirs = others.map((other) => other.in(join(other.folder, path))).filter(isFilled);
    const inner = git.in(join(git.folder, path));
    try {
      if (copy && git.shell.isConfined) await borrow(git, name, path, copy);
      else if (!isFilled(inner)) await clone(git, name, path, copy);
      await moveTo(inner, commit, copy, theirs);
      const below = await updateSubmodules(inner, local, theirs);
      unfilled.push(...below.map((each) => ({ ...each, path: join(path, each.path) })));
    } catch (error) {
      unfilled.push({ path, why: messageOf(error), isInUse: copy !== undefined || theirs.length > 0 });
    }
  }
  return unfilled;
}

function isFilled(git: Git): boolean {
  return existsSync(join(git.folder, ".git"));
}

async function clone(git: Git, name: string, path: string, copy: string | undefined): Promise<void> {
  const fromCopy = copy ? ["-c", `submodule.${name}.url=${copy}`, "-c", "protocol.file.allow=always"] : [];
  const inner = git.in(join(git.folder, path));
  // Git may clone it and still lack the commit, which is then looked for elsewhere.
  await git
    .run(...fromCopy, "submodule", "--quiet", "update", "--init", "--checkout", "--", path)
    .catch((error) => isFilled(inner) || Promise.reject(error));
  // A push from there must go where the person's would.
  const upstream = copy && (await git.ask("config", "--file", join(copy, "config"), "remote.origin.url"));
  if (upstream) await inner.run("config", "remote.origin.url", upstream);
}

const BORROW = `name=$1 path=$2 objects=$3 url=$4 format=$5
if [ ! -e "$path/.git" ]; then
  git submodule --quiet init -- "$path"; own=$(git rev-parse --path-format=absolute --git-path "modules/$name"); mkdir -p "$own"
  git init --quiet --template= --object-format="$format" --separate-git-dir="$own" "$path"
  [ -z "$url" ] || git -C "$path" remote add origin "$url"
  cat >"$own/shallow"; [ -s "$own/shallow" ] || rm "$own/shallow"
fi
cd "$path"; echo "$objects" >"$(git rev-parse --git-path objects/info/alternates)"`;

/** A sandbox sees only the objects of the person's copy, so it cannot clone that. Its remote has no token. */
async function borrow(git: Git, name: string, path: string, copy: string): Promise<void> {
  const [config = "", shallow] = ["config", "shallow"].map((file) =>
    existsSync(join(copy, file)) ? readFileSync(join(copy, file), "utf8") : "",
  );
  const url = withoutUserInfo(/^\[remote "origin"\][^[]*?^\s*url = (.*)$/m.exec(config)?.[1] ?? "");
  const format = /objectformat = sha256/i.test(config) ? "sha256" : "sha1";
  await git.script(BORROW, [name, path, join(copy, "objects"), url, format], { input: shallow });
}

async function moveTo(git: Git, commit: string, copy: string | undefined, others: Git[]): Promise<void> {
  const fetchFrom = (remote: string) => () =>
    git.run(
      "-c",
      `protocol.file.allow=${remote === copy ? "always" : "user"}`,
      "fetch",
      "--quiet",
      "--no-tags",
      remote,
      commit,
    );
  const copyFrom = (other: Git) => () =>
    pipe(
      { git: other, argv: ["git", "pack-objects", "--quiet", "--revs", "--stdout"], input: `${commit}\n` },
      { git, argv: ["git", "index-pack", "--stdin"] },
    );
  for (const bring of [...(copy ? [fetchFrom(copy)] : []), ...others.map(copyFrom), fetchFrom("origin")])
    if (!(await git.commitOf(commit))) await bring().catch(() => {});
  // The ref marks where acpmux left the submodule. Whatever is not behind a remote's ref is then the worker's.
  const script = `[ -e "$(git rev-parse --git-path index)" ] || force=--force
git checkout --quiet $force --detach "$1"; git update-ref refs/remotes/acpmux/start HEAD`;
  await git.script(script, [commit]);
}
