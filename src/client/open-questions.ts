import type { Changes } from "../protocol/events.js";
import type { Row } from "../protocol/rows.js";

/** A watch with `deltas` sends only a row's oldest questions. The rest are added here, from earlier reports. */
export class OpenQuestions {
  private readonly bySession = new Map<string, Map<string, Row["questions"][number]>>();

  complete(changes: Changes): Changes {
    const { sessions, prompts, removed, closed } = changes;
    if (!closed) return changes;
    for (const sessionId of removed) this.bySession.delete(sessionId);
    for (const { kind, sessionId, permissionId, answerable, items = [] } of prompts) {
      if (kind !== "question") continue;
      const open = this.bySession.get(sessionId) ?? new Map();
      this.bySession.set(sessionId, open.set(permissionId, { permissionId, answerable, items }));
    }
    const completed = sessions.map((row) => {
      const open = this.bySession.get(row.sessionId);
      if (!open) return row;
      for (const permissionId of closed) open.delete(permissionId);
      return { ...row, questions: [...open.values()] };
    });
    return { ...changes, sessions: completed };
  }
}
