import { useCallback, useEffect, useState } from "react";
import { hasReason, messageOf } from "../protocol/errors.js";
import type { MethodName, Params, Result } from "../protocol/methods/index.js";
import { daemon, useDaemon } from "./daemon.js";

export interface Action {
  busy: boolean;
  error: string | undefined;
  run(work: () => Promise<unknown>): Promise<void>;
  /** For when the person has changed what the error was about. */
  clear(): void;
}

/** The daemon names a bad field by its place in the call, such as "rules.0". */
function inPlainWords(message: string): string {
  return message.replace(/^Bad request: ([a-z]+)[\w.]*: /i, "Check the $1: ");
}

/** Something that the person does, whose refusal is shown where they did it. One that the daemon's absence caused goes with that. */
export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; error?: string; isOutage?: boolean }>({ busy: false });
  const run = useCallback(async (work: () => Promise<unknown>) => {
    setState({ busy: true });
    await work().then(
      () => setState({ busy: false }),
      (error) =>
        setState({
          busy: false,
          error: inPlainWords(messageOf(error)),
          isOutage: hasReason(error, "daemon.unavailable"),
        }),
    );
  }, []);
  useEffect(() => {
    if (state.isOutage) return daemon.subscribe(() => daemon.state.link === "online" && setState({ busy: false }));
  }, [state.isOutage]);
  return { busy: state.busy, error: state.error, run, clear: () => state.error && setState({ busy: false }) };
}

/** A method's result, asked for again after a reconnection, on `reload`, or when `stamp` changes. No `params`, no call. */
export function useQuery<Name extends MethodName>(method: Name, params: Params<Name> | undefined, stamp?: unknown) {
  const online = useDaemon().link === "online";
  const [round, setRound] = useState(0);
  const [state, setState] = useState<{ result?: Result<Name>; error?: string }>({});
  const request = JSON.stringify({ params, stamp, round });
  useEffect(() => {
    let current = true;
    const asked = JSON.parse(request).params;
    if (!online || !asked) return;
    daemon.call(method, asked).then(
      (result) => current && setState({ result }),
      (error) => current && setState({ error: messageOf(error) }),
    );
    return () => {
      current = false;
    };
  }, [method, request, online]);
  return { ...state, reload: () => setRound((last) => last + 1) };
}

/** A number that goes up every few seconds, for what changes with no notification. */
export function useTick(): number {
  const [tick, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setTick((last) => last + 1), 2000);
    return () => clearInterval(timer);
  }, []);
  return tick;
}

/** `crypto.randomUUID` exists only on HTTPS and localhost. */
export function randomKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
