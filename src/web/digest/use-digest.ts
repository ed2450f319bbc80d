import { useEffect, useState } from "react";
import { messageOf } from "../../protocol/errors.js";
import type { Digest } from "../../protocol/methods/digest.js";
import { daemon } from "../daemon.js";

const LEAST_REST_MS = 1000;
/** A digest that is slow to make is asked for less often, so that an open page takes little of the daemon's time. */
const REST_FACTOR = 10;

/** The digest, asked for again whenever the daemon tells of a change, one call at a time. */
export function useDigest(sessionId?: string): { digest?: Digest; error?: string } {
  const [state, setState] = useState<{ digest?: Digest; error?: string }>({});
  useEffect(() => {
    let [isStale, isBusy, isCurrent] = [true, false, true];
    async function refresh(): Promise<void> {
      if (!isCurrent || !isStale || isBusy || document.hidden || daemon.state.link !== "online") return;
      [isStale, isBusy] = [false, true];
      const began = performance.now();
      await daemon.call("_acpmux/digest", { sessionId }).then(
        (digest) => isCurrent && setState({ digest }),
        (error) => isCurrent && setState((last) => ({ ...last, error: messageOf(error) })),
      );
      const restMs = Math.min(10 * LEAST_REST_MS, Math.max(LEAST_REST_MS, REST_FACTOR * (performance.now() - began)));
      await new Promise((resolve) => setTimeout(resolve, restMs));
      isBusy = false;
      void refresh();
    }
    const unsubscribe = daemon.subscribe(() => {
      isStale = true;
      void refresh();
    });
    document.addEventListener("visibilitychange", refresh);
    void refresh();
    return () => {
      isCurrent = false;
      unsubscribe();
      document.removeEventListener("visibilitychange", refresh);
    };
  }, [sessionId]);
  return state;
}
