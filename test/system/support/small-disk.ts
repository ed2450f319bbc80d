import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, copyFileSync, openSync, rmSync, writeSync } from "node:fs";
import { join } from "node:path";

/** Puts a daemon's home on a disk of its own, before the daemon is launched. No other process can see the mount. */
export async function onSmallDisk(daemon, mebibytes) {
  const script = `mount -t tmpfs -o size=${mebibytes}m,mode=700 none "$0" && echo mounted && exec cat`;
  const holder = spawn("unshare", ["-rm", "sh", "-c", script, daemon.home], { stdio: ["pipe", "pipe", "inherit"] });
  await once(holder.stdout, "data");
  const inside = (name) => `/proc/${holder.pid}/root${join(daemon.home, name)}`;
  copyFileSync(join(daemon.home, "config.json"), inside("config.json"));
  daemon.wrapper = [
    "nsenter",
    "-t",
    String(holder.pid),
    "-U",
    "-m",
    "--preserve-credentials",
    `--wd=${daemon.project}`,
  ];
  daemon.env.ACPMUX_SOCKET = join(daemon.folder("run"), "daemon.sock");
  const close = daemon.close.bind(daemon);
  const free = () => rmSync(inside("filler"), { force: true });
  daemon.close = async () => {
    free();
    await close();
    holder.kill();
  };
  return {
    inside,
    free,
    fill() {
      const file = openSync(inside("filler"), "a");
      try {
        for (;;) writeSync(file, Buffer.alloc(1 << 20));
      } catch (error) {
        if (error.code !== "ENOSPC") throw error;
      } finally {
        closeSync(file);
      }
    },
  };
}
