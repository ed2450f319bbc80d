import { Board } from "../client/board.js";
import type { Client, Subscription } from "../client/client.js";
import type { PendingRequest, Row } from "../protocol/rows.js";
import type { Cli } from "./cli.js";

/** Handles one request. `gone` aborts when it is no longer pending. */
export type RequestHandler = (request: PendingRequest, gone: AbortSignal) => Promise<void>;

/** Hands each request of a session's tree to `handle` once, oldest first and one at a time. It fails if `handle` does. */
export function handleRequests(
  client: Client,
  sessionId: string,
  handle: RequestHandler,
  onRow?: (row: Row) => void,
): Subscription & { idle(): Promise<void> } {
  const board = new Board();
  const known = new Map<string, { gone: AbortController }>();
  let last = Promise.resolve();
  let fail: (error: unknown) => void = () => {};
  const handlerFailed = new Promise<never>((_resolve, reject) => {
    fail = reject;
  });
  const watch = client.watch({ sessionId, deltas: true }, (changes, whole) => {
    board.apply(changes, whole);
    for (const row of changes.sessions) if (row.sessionId === sessionId) onRow?.(row);
    const requests = board.requests();
    const pending = new Set(requests.map(({ permissionId }) => permissionId));
    for (const [permissionId, entry] of known) {
      if (pending.has(permissionId)) continue;
      known.delete(permissionId);
      entry.gone.abort();
    }
    for (const request of requests.filter(({ permissionId }) => !known.has(permissionId))) {
      const gone = new AbortController();
      known.set(request.permissionId, { gone });
      last = last.then(() => (gone.signal.aborted ? undefined : handle(request, gone.signal))).catch(fail);
    }
  });
  const failed = Promise.race([watch.failed, handlerFailed]);
  failed.catch(() => {});
  return {
    failed,
    idle: () => last,
    stop() {
      watch.stop();
      for (const { gone } of known.values()) gone.abort();
    },
  };
}

/** `gone` aborts when that one request is no longer pending. */
export function watchRequest(
  client: Client,
  { sessionId, permissionId }: PendingRequest,
): { gone: AbortSignal; stop(): void } {
  const gone = new AbortController();
  const board = new Board();
  const watch = client.watch({ sessionId, deltas: true }, (changes, whole) => {
    board.apply(changes, whole);
    if (!board.requestsOf(sessionId).some((request) => request.permissionId === permissionId)) gone.abort();
  });
  watch.failed.catch(() => gone.abort());
  return { gone: gone.signal, stop: watch.stop };
}

/** A question that the person has left to the asker's ancestors. */
export async function isForItsParent(cli: Cli, { answerable }: PendingRequest): Promise<boolean> {
  return (
    answerable &&
    (await cli.persist("_acpmux/settings/get", { key: "agents.subsessions.answerQuestions" })).value === true
  );
}
