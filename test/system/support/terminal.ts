import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";

/** The CLI in a tmux of its own, at 80x24. */
export function inTerminal(rig, args, env = {}, program = [process.execPath, rig.bin]) {
  const all = { ...rig.env, LANG: "C.UTF-8", ...env };
  const tmux = (...words) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", join(rig.root, "tmux"), ...words], {
      env: all,
      encoding: "utf8",
    });
  tmux(
    "new-session",
    "-d",
    "-x",
    "80",
    "-y",
    "24",
    "-c",
    rig.project,
    "sh",
    "-c",
    '"$@"; echo "exit $?"; exec cat',
    "sh",
    ...program,
    ...args,
  );
  onTestFinished(() => void tmux("kill-server"));
  const screen = (...flags) => tmux("capture-pane", "-p", ...flags).trimEnd();
  return {
    screen,
    cursor: () => tmux("display-message", "-p", "#{cursor_x},#{cursor_y}").trim(),
    press: (...keys) => tmux("send-keys", ...keys),
    paste: (text) => tmux("set-buffer", text, ";", "paste-buffer", "-p"),
    resize: (columns, rows) => tmux("resize-window", "-x", String(columns), "-y", String(rows)),
    shows: (pattern) => expect.poll(() => screen()).toMatch(pattern),
  };
}
