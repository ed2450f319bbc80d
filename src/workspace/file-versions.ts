import { LIMITS } from "../protocol/limits.js";
import { type Git, GitError } from "./git.js";

/** Reads files of commits, each named `COMMIT:PATH`. One that is absent reads as empty, and one past the limit as undefined. */
export async function readVersions(git: Git, names: string[]): Promise<(string | undefined)[]> {
  if (names.length === 0) return [];
  const options = { input: names.map((name) => `${name}\0`).join(""), maxBytes: LIMITS.diffBytes };
  const read = await git.exec(["git", "cat-file", "--batch=%(objectsize)", "-z"], options);
  if (read.code !== 0 && !read.truncated) throw new GitError(read);
  const { stdout } = read;
  let at = 0;
  return names.map((name) => {
    const absent = Buffer.from(`${name} missing\n`);
    if (stdout.subarray(at, at + absent.length).equals(absent)) {
      at += absent.length;
      return "";
    }
    const start = stdout.indexOf("\n", at) + 1;
    // A submodule has no size, and no text.
    const size = Number(stdout.toString("utf8", at, start));
    at = start === 0 ? stdout.length : start + (Number.isNaN(size) ? 0 : size + 1);
    return start === 0 || at > stdout.length ? undefined : stdout.toString("utf8", start, Math.max(start, at - 1));
  });
}
