import { useState } from "react";

/** State that outlasts a look at another page and a reload, for as long as the tab is open. */
export function useDraft<Value>(name: string, blank: Value): [Value, (next: Value | undefined) => void] {
  const key = keyOf(name);
  const [value, setValue] = useState<Value>(() => JSON.parse(sessionStorage.getItem(key) ?? "null") ?? blank);
  const change = (next: Value | undefined) => {
    setValue(next ?? blank);
    try {
      if (next === undefined) sessionStorage.removeItem(key);
      else sessionStorage.setItem(key, JSON.stringify(next));
    } catch {
      // The browser's store is full. The draft then lasts while it is on show.
    }
  };
  return [value, change];
}

export function forgetDraft(name: string): void {
  sessionStorage.removeItem(keyOf(name));
}

function keyOf(name: string): string {
  return `acpmux.draft.${name}`;
}
