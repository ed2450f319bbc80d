import { useEffect, useEffectEvent } from "react";
import { isTyping } from "./inbox/input-guards.js";

export const FIELDS = "textarea, select, dialog, input:not([type=radio], [type=checkbox])";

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
