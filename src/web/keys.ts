import { useEffect, useEffectEvent } from "react";

export const FIELDS = "textarea, select, dialog, input:not([type=radio], [type=checkbox])";

export const CHORD = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl ";

/** For this long after a key of prose, the person is taken to be typing, and no letter is a shortcut. */
const TYPING_MS = 1500;
let typedAt = -TYPING_MS;

export function noteTyping(): void {
  typedAt = performance.now();
}

export function isTyping(): boolean {
  return performance.now() - typedAt < TYPING_MS;
}

/** Whether a key is a shortcut, and not typing or a browser's own chord. */
export function isShortcut({ target, ctrlKey, metaKey, altKey }: KeyboardEvent): boolean {
  return !ctrlKey && !metaKey && !altKey && !(target instanceof Element && target.closest(FIELDS));
}

export function useShortcuts(shortcuts: Record<string, () => void>): void {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    if (!isShortcut(event) || isTyping() || !Object.hasOwn(shortcuts, event.key)) return;
    event.preventDefault();
    shortcuts[event.key]?.();
  });
  useEffect(() => {
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}
