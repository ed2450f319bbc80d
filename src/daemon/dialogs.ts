import type { RequestPermissionRequest } from "@agentclientprotocol/sdk";
import { isOpener } from "../authority/actors.js";
import { mayChoose } from "../authority/decide.js";
import type { HubForHandlers } from "../hub/hub.js";
import type { Reply } from "../hub/requests/reply.js";
import type { Session } from "../hub/session/session.js";
import { messageOf } from "../protocol/errors.js";
import { dig, textAt } from "../protocol/json.js";
import { decideCommand, describeOption } from "../protocol/request-text.js";
import type { PendingRequest } from "../protocol/rows.js";
import type { Connection } from "./connection.js";
import { answersFrom, formFor } from "./dialog-form.js";

type Choice = Pick<Reply, "optionId" | "answers">;

/** Puts the requests of an ACP client's sessions, and of their descendants, before it as ACP's own requests. */
export class Dialogs {
  private readonly roots = new Set<Session>();
  private readonly shown = new Map<string, { session: Session; closed: AbortController }>();

  constructor(
    private readonly hub: HubForHandlers,
    private readonly connection: Connection,
  ) {
    connection.keep(
      "dialogs",
      hub.views.subscribe("dialogs", { rows_committed: ({ sessions }) => this.review([...sessions]) }),
    );
  }

  offerFor(root: Session): void {
    if (this.roots.has(root) || this.connection.isAgent) return;
    this.roots.add(root);
    this.hub.views.afterCommit(() => this.review(root.subtree()));
  }

  stopFor(root: Session): void {
    this.roots.delete(root);
  }

  private review(sessions: Session[]): void {
    for (const [permissionId, { session, closed }] of this.shown) {
      if (session.requests.has(permissionId)) continue;
      this.shown.delete(permissionId);
      closed.abort();
    }
    for (const session of sessions.filter(({ requests }) => requests.size > 0)) {
      const root = [...this.roots].find((candidate) => session.isWithin(candidate));
      for (const request of root ? this.hub.views.pending([session]) : []) {
        if (!root || this.shown.has(request.permissionId)) continue;
        const closed = new AbortController();
        this.shown.set(request.permissionId, { session, closed });
        void this.show(root, session, request, closed.signal);
      }
    }
  }

  /** A dialog that is dismissed or fails decides nothing: the request stays pending, and the client is told how to decide it. */
  private async show(root: Session, session: Session, request: PendingRequest, closed: AbortSignal): Promise<void> {
    const { connection } = this;
    const title = session === root ? request.title : `Session ${session.name}: ${request.title}`;
    let problem = "";
    try {
      const choice = await this.ask(root.id, session, { ...request, title }, closed);
      if (choice)
        return await this.hub.commands.decide(connection.actor, session, {
          ...choice,
          permissionId: request.permissionId,
        });
    } catch (error) {
      problem = ` (${messageOf(error)})`;
    }
    if (closed.aborted || !session.requests.has(request.permissionId)) return;
    const notice = { sessionId: root.id };
    const toolCallId = request.permissionId;
    const waiting = `Waiting for \`${decideCommand(session.name, request)}\`: ${title}${problem}`;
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
    request: PendingRequest,
    closed: AbortSignal,
  ): Promise<Choice | undefined> {
    const { connection } = this;
    const { actor } = connection;
    const attempt = { actor, opener: isOpener(actor, session, this.hub.views.settings.current), request };
    if (request.items) {
      if (!connection.capabilities.elicitation?.form || !mayChoose({ ...attempt, choice: { kind: "answers" } }))
        return undefined;
      const form = { sessionId, mode: "form", message: request.title, requestedSchema: formFor(request.items) };
      const response = await connection.peer.request("elicitation/create", form, closed);
      const action = textAt(response, "action");
      if (action === "accept") return { answers: answersFrom(request.items, dig(response, "content")) };
      return action === "decline" ? {} : undefined;
    }
    const options = (request.options ?? []).filter((option) =>
      mayChoose({ ...attempt, choice: { kind: "option", option } }),
    );
    if (!options.some(({ kind }) => kind.startsWith("allow"))) return undefined;
    const ownCall = session.id === sessionId && request.toolCall?.toolCallId;
    const dialog: RequestPermissionRequest = {
      sessionId,
      toolCall: { ...request.toolCall, toolCallId: ownCall || request.permissionId, title: request.title },
      options: options.map((option) => ({
        optionId: option.optionId,
        kind: option.kind,
        name: describeOption(option),
      })),
    };
    const optionId = textAt(
      await connection.peer.request("session/request_permission", dialog, closed),
      "outcome",
      "optionId",
    );
    return optionId === undefined ? undefined : { optionId };
  }
}
