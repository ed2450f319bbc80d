import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { outsideSandboxes } from "../system/writable-places.js";

/**
 * Opens a link if there is a desktop to open it on. It goes by way of a private file in `folder`, because other users
 * of the machine can read a command line and could use a one-time link first.
 */
export function openInBrowser(link: string, folder: string): void {
  const { BROWSER, DISPLAY, WAYLAND_DISPLAY, SSH_CONNECTION } = outsideSandboxes(process.env);
  const desktop =
    process.platform === "darwin" ? !SSH_CONNECTION && "open" : (DISPLAY || WAYLAND_DISPLAY) && "xdg-open";
  const opener = BROWSER || desktop;
  if (!opener) return;
  const page = join(folder, "open-dashboard.html");
  writeFileSync(page, `<!doctype html><meta http-equiv="refresh" content="0;url=${encodeURI(link)}">`, { mode: 0o600 });
  const { ACPMUX_PERSON_KEY: _key, ...env } = outsideSandboxes(process.env);
  // The link is printed as well, so a browser that does not open is no error.
  spawn(opener, [pathToFileURL(page).href], { env, detached: true, stdio: "ignore" })
    .on("error", () => {})
    .unref();
}
