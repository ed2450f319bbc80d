import { once } from "node:events";
import { AcpmuxError } from "../../protocol/errors.js";
import type { Register } from "../cli.js";

/** One line of git's wire protocol: its length in four hex digits, which count too, and then its text. */
const packet = (text: string) => `${(Buffer.byteLength(text) + 4).toString(16).padStart(4, "0")}${text}`;
const END_OF_LIST = "0000";

/**
 * Git runs this for a `git fetch` in a sandbox's clone. The clone borrows the real repository's objects, so the names of
 * the branches are all that it lacks, and no pack is ever sent.
 */
export const gitRemoteCommand: Register = (program, cli) => {
  program
    .command("git-remote", { hidden: true })
    .argument("<service>")
    .action(async (service) => {
      if (service !== "upload-pack")
        throw new AcpmuxError("usage", "A team's branches are only fetched. Commit your work, and it can be landed.");
      const { branches } = await cli.persist("_acpmux/branches", {});
      const lines = branches.map(({ branch, commit }, index) => {
        const capabilities = index === 0 ? `\0object-format=${commit.length === 64 ? "sha256" : "sha1"}` : "";
        return packet(`${commit} refs/heads/${branch}${capabilities}\n`);
      });
      process.stdout.write(`${lines.join("")}${END_OF_LIST}`);
      const [reply = ""] = await Promise.race([once(process.stdin, "data"), once(process.stdin, "end")]);
      if (String(reply).includes("want "))
        throw new AcpmuxError("worktree.failed", "Only a clone that borrows the project's objects can fetch these.");
    });
};
