import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { AcpmuxError } from "../protocol/errors.js";
import { LIMITS, mebibytes } from "../protocol/limits.js";
import { decodeSettings, parseSettings } from "../protocol/settings-file.js";
import { exactObject, validate } from "../protocol/validate.js";
import type { Git } from "./git.js";
import { GitError } from "./git.js";

const command = z
  .string('expected a command such as "npm test"')
  .trim()
  .max(10_000)
  .regex(/^[^\0]*$/);
const glob = z
  .string('expected a glob such as "test/**"')
  .trim()
  .max(500)
  .regex(
    /^(?![/!])(?!(.*\/)?\.\.(\/|$))[^\0\\]+$/,
    'expected a glob from the top of the repository, such as "test/**"',
  );
const schema = exactObject({
  $schema: z.string().optional(),
  setup: command.optional(),
  check: command.optional(),
  tests: z.array(glob, 'expected a list of globs, such as ["test/**"]').min(1).max(100).optional(),
  prove: z.boolean("expected true or false").optional(),
  batch: z.int("expected a number of lands, such as 4").positive().optional(),
});
export type ProjectFile = z.infer<typeof schema>;

const NAME = ".acpmux.json";

/**
 * `.acpmux.json` as a commit has it. If the commit has none, it is read from `uncommittedIn`, which must be a folder that
 * no sandbox can write.
 */
export async function readProjectFile(repository: Git, commit: string, uncommittedIn?: string): Promise<ProjectFile> {
  const limit = { maxBytes: LIMITS.configBytes };
  const isCommitted = await repository.run("ls-tree", "--name-only", commit, NAME);
  const path = uncommittedIn && join(uncommittedIn, NAME);
  if (!isCommitted && !(path && existsSync(path))) return {};
  const argv = isCommitted ? ["git", "cat-file", "blob", `${commit}:${NAME}`] : ["cat", `${path}`];
  const read = await repository.exec(argv, limit);
  if (read.truncated)
    throw new AcpmuxError("config.invalid", `Fix ${NAME}: it is larger than ${mebibytes(limit.maxBytes)}.`);
  if (read.code !== 0) throw new GitError(read);
  return validate(schema, parseSettings(decodeSettings(read.stdout, NAME), NAME), "config.invalid", `Fix ${NAME}`);
}
