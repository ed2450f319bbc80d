/** Which of a project's files are tests. */

import type { Git } from "./git.js";

const USUAL_TESTS = [
  ...["test", "tests", "spec", "__tests__", "testdata"].map((folder) => `**/${folder}/**`),
  ...["test.*", "tests.*", "test_*", "test-*", "*.test.*", "*.spec.*", "*_test.*", "*_spec.*"].map(
    (name) => `**/${name}`,
  ),
  ...["*Test.java", "*Test.kt", "*Test.php", "*Tests.cs", "*Tests.swift"].map((name) => `**/${name}`),
];

/** The tests that differ between two commits. A renamed one is there under each of its names that is a test's. */
export async function changedTests(git: Git, from: string, to: string, globs = USUAL_TESTS): Promise<string[]> {
  const pathspecs = globs.map((glob) => `:(top,glob)${glob.replace(/^\.\//, "")}`);
  return git.list("diff", "--name-only", "-z", "--no-renames", "--no-relative", from, to, "--", ...pathspecs);
}
