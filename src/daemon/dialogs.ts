import type { RequestPermissionRequest } from "@agentclientprotocol/sdk";
import { mayChoose } from "../authority/decide.js";
import type { Hub } from "../hub/hub.js";
import type { Reply } from "../hub/reply.js";
import type { Session } from "../hub/session.js";
import { messageOf } from "../protocol/errors.js";
import { dig, textAt } from "../protocol/json.js";
import { decideCommand, describeOption } from "../protocol/prompt-text.js";
import type { PendingPrompt } from "../protocol/rows.js";
import type { Connection } from "./connection.js";
import { answersFrom, formFor } from "./dialog-form.js";

type Choice = Pick<Reply, "optionId" | "answers">;

/** Puts the prompts of an ACP client's sessions, and of their descendants, before it as ACP's own requests. */
export class Dialogs {
  private readonly roots = new Set<Session>();
  private readonly shown = new Map<string, { session: Session; closed: AbortController }>();

  constructor(
    private readonly hub: Hub,
    private readonly connection: Connection,
  ) {
    const review = (changed: Set<Session>) => this.review([...changed]);
    hub.sessions.on("changed", review);
    connection.keep("dialogs", () => hub.sessions.off("changed", review));
  }

  offerFor(root: Session): void {
    if (this.roots.has(root) || this.connection.isAgent) return;
    this.roots.add(root);
    this.hub.store.committer.afterCommit(() => this.review(root.subtree()));
  }

  stopFor(root: Session): void {
    this.roots.delete(root);
  }

  private review(sessions: Session[]): void {
    for (const [permissionId, { session, closed }] of this.shown) {
      if (session.prompts.has(permissionId)) continue;
      this.shown.delete(permissionId);
      closed.abort();
    }
    for (const session of sessions.filter(({ prompts }) => prompts.size > 0)) {
      const root = [...this.roots].find((candidate) => session.isWithin(candidate));
      for (const prompt of root ? this.hub.prompts.pending([session]) : []) {
        if (!root || this.shown.has(prompt.permissionId)) continue;
        const closed = new AbortController();
        this.shown.set(prompt.permissionId, { session, closed });
        void this.show(root, session, prompt, closed.signal);
      }
    }
  }

  /** A dialog that is dismissed or fails decides nothing: the prompt stays pending, and the client is told how to decide it. */
  private async show(root: Session, session: Session, prompt: PendingPrompt, closed: AbortSignal): Promise<void> {
    const { connection } = this;
    const title = session === root ? prompt.title : `Session ${session.name}: ${prompt.title}`;
    let problem = "";
    try {
      const choice = await this.ask(root.id, session, { ...prompt, title }, closed);
      const { actor } = connection;
      const { permissionId } = prompt;
      if (choice)
        return this.hub.prompts.settle(session, {
          ...choice,
          actor,
          opener: connection.isOpenerOf(session),
          permissionId,
        });
    } catch (error) {
      problem = ` (${messageOf(error)})`;
    }
    if (closed.aborted || !session.prompts.has(prompt.permissionId)) return;
    const notice = { sessionId: root.id };
    const toolCallId = prompt.permissionId;
    const waiting = `Waiting for \`${decideCommand(session.name, prompt)}\`: ${title}${problem}`;
    connection.notify("session/update", {
      ...notice,
      update: { sessionUpdate: "tool_call", toolCallId, title: waiting, status: "pending" },
    });
    closed.addEventListener("abort", () =>
      connection.notify("session/update", {
        ...notice,
        update: { sessionUpdate: "tool_call_update", toolCallId, status: "completed" },
      }),
    );
  }

  private async ask(
    sessionId: string,
    session: Session,
    prompt: PendingPrompt,
    closed: AbortSignal,
  ): Promise<Choice | undefined> {
    const { connection } = this;
    const standing = { actor: connection.actor, opener: connection.isOpenerOf(session), prompt };
    if (prompt.items) {
      if (!connection.capabilities.elicitation?.form || !mayChoose({ ...standing, choice: { kind: "answers" } }))
        return undefined;
      const form = { sessionId, mode: "form", message: prompt.title, requestedSchema: formFor(prompt.items) };
      const response = await connection.peer.request("elicitation/create", form, closed);
      const action = textAt(response, "action");
      if (action === "accept") return { answers: answersFrom(prompt.items, dig(response, "content")) };
      return action === "decline" ? {} : undefined;
    }
    const options = (prompt.options ?? []).filter((option) =>
      mayChoose({ ...standing, choice: { kind: "option", option } }),
    );
    if (!options.some(({ kind }) => kind.startsWith("allow"))) return undefined;
    const ownCall = session.id === sessionId && prompt.toolCall?.toolCallId;
    const request: RequestPermissionRequest = {
      sessionId,
      toolCall: { ...prompt.toolCall, toolCallId: ownCall || prompt.permissionId, title: prompt.title },
      options: options.map((option) => ({
        optionId: option.optionId,
        kind: option.kind,
        name: describeOption(option),
      })),
    };
    const optionId = textAt(
      await connection.peer.request("session/request_permission", request, closed),
      "outcome",
      "optionId",
    );
    return optionId === undefined ? undefined : { optionId };
  }
}
