import { spawn } from "node:child_process";
import { once } from "node:events";
import { inheritable } from "../system/environment.js";
import { assertSafeGitSettings } from "../system/git-settings.js";
import { resolveHome } from "../system/home.js";
import { run } from "../system/run.js";
import { WritablePlaces } from "../system/writable-places.js";

/** Shows text through the pager that git would use, or plainly if a sandbox could have chosen that pager. */
export async function page(text: string): Promise<void> {
  const places = new WritablePlaces(resolveHome());
  // Outside any repository, whose own config could name a program.
  const where = { cwd: "/", env: { LESS: "FRX", ...places.safeEnvironment(inheritable(process.env)) } };
  const pager = await assertSafeGitSettings(places, where).then(
    async () => (await run({ argv: ["git", "var", "GIT_PAGER"], ...where })).stdout.toString().trim(),
    () => "",
  );
  const child = spawn("/bin/sh", ["-c", pager || "cat"], { ...where, stdio: ["pipe", "inherit", "inherit"] });
  child.stdin.on("error", () => {}).end(text);
  const leaveToPager = () => {};
  process.on("SIGINT", leaveToPager);
  const [code] = await once(child, "exit").finally(() => process.off("SIGINT", leaveToPager));
  if (code === 127) process.stdout.write(text);
}
