import { useEffect, useRef } from "react";
import type { DaemonState } from "../daemon.js";
import { preference } from "../preferences.js";

/** Counts what waits, in the tab's title too, and notifies of what arrives while the person looks elsewhere. */
export function useAttention({ requests, tasks, loaded }: DaemonState): number {
  const count = requests.length + tasks.length;
  const known = useRef<Set<string>>(undefined);
  useEffect(() => {
    document.title = count > 0 ? `(${count}) acpmux` : "acpmux";
  }, [count]);
  useEffect(() => {
    const before = known.current;
    known.current = loaded ? new Set(requests.map(({ permissionId }) => permissionId)) : undefined;
    const arrived = before && requests.findLast(({ permissionId }) => !before.has(permissionId));
    if (!arrived || preference("notifications") !== "on" || document.hasFocus()) return;
    try {
      const title = `Session ${arrived.sessionName} waits for you`;
      new Notification(title, { body: arrived.title.slice(0, 200), tag: "acpmux" }).onclick = () => focus();
    } catch {
      // Phones notify only from a service worker. The title still counts.
    }
  }, [requests, loaded]);
  return count;
}
