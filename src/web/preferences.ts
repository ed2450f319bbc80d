/** What belongs to this browser and not to the daemon. */
import { useState } from "react";

type Preference = "theme" | "notifications" | "diff";

export function preference(name: Preference): string {
  return localStorage.getItem(`acpmux.${name}`) ?? "";
}

export function usePreference(name: Preference): [string, (value: string) => void] {
  const [value, setValue] = useState(() => preference(name));
  const change = (next: string) => {
    localStorage.setItem(`acpmux.${name}`, next);
    setValue(next);
    applyTheme();
  };
  return [value, change];
}

export function applyTheme(): void {
  document.documentElement.style.colorScheme = preference("theme");
}
