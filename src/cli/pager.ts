import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { inheritable } from "../system/environment.js";

/** Shows text through the pager that git would use. */
export async function page(text: string): Promise<void> {
  const env = { LESS: "FRX", ...inheritable(process.env) };
  // Outside any repository, whose own config could name a program.
  const pager = spawnSync("git", ["var", "GIT_PAGER"], { cwd: "/", env, encoding: "utf8" }).stdout?.trim() || "cat";
  const child = spawn("/bin/sh", ["-c", pager], { env, stdio: ["pipe", "inherit", "inherit"] });
  child.stdin.on("error", () => {}).end(text);
  process.on("SIGINT", () => {});
  const [code] = await once(child, "exit");
  if (code === 127) process.stdout.write(text);
}
