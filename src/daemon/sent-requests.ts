import type { Changes } from "../protocol/events.js";
import type { PendingRequest } from "../protocol/rows.js";

/**
 * A row is sent again at each change, so it lists only its oldest questions. It does list some, because a released
 * client may answer from the row alone, and then meets the others as these are decided.
 */
const QUESTIONS_IN_ROW = 8;

/** What one watcher has been sent of each session's requests, so that it is sent only what differs. */
export class SentRequests {
  private readonly bySession = new Map<string, Map<string, string>>();

  deltasOf(changes: Changes): Changes {
    const now = new Map(
      [...changes.removed, ...changes.sessions.map(({ sessionId }) => sessionId)].map((id) => [
        id,
        new Map<string, string>(),
      ]),
    );
    const prompts = changes.prompts.filter((request) => {
      const stamp = stampOf(request);
      now.get(request.sessionId)?.set(request.permissionId, stamp);
      return this.bySession.get(request.sessionId)?.get(request.permissionId) !== stamp;
    });
    const closed = [...now].flatMap(([id, open]) =>
      [...(this.bySession.get(id)?.keys() ?? [])].filter((permissionId) => !open.has(permissionId)),
    );
    for (const [id, open] of now) {
      if (open.size > 0) this.bySession.set(id, open);
      else this.bySession.delete(id);
    }
    const sessions = changes.sessions.map((row) => ({ ...row, questions: row.questions.slice(0, QUESTIONS_IN_ROW) }));
    return { ...changes, sessions, prompts, closed };
  }
}

/** The parts of a request that can change while it waits. */
function stampOf({ sessionName, note, options }: PendingRequest): string {
  return `${sessionName} ${note} ${options?.map(({ lifts }) => lifts)}`;
}
