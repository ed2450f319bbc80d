import { EventEmitter } from "node:events";
import { AcpmuxError } from "../protocol/errors.js";
import { LIMITS } from "../protocol/limits.js";
import type { Task } from "../protocol/rows.js";
import type { Store } from "../store/store.js";
import type { Table } from "../store/table.js";
import type { Session } from "./session.js";
import type { Caller, Sessions } from "./sessions.js";
import type { Starts } from "./starts.js";
import { hashSecret, newId } from "./tokens.js";

type TaskRecord = Omit<Task, "sessionName">;

/** Work that an agent offers and only the person can start. */
export class Tasks extends EventEmitter<{ changed: []; suggested: [session: Session, title: string] }> {
  private readonly table: Table<TaskRecord>;
  private readonly open: Map<string, TaskRecord>;

  constructor(
    store: Store,
    private readonly sessions: Sessions,
    private readonly starts: Starts,
  ) {
    super();
    this.setMaxListeners(0);
    this.table = store.table("tasks");
    this.open = new Map(this.table.load().map((task) => [task.taskId, task]));
    sessions.on("changed", () => {
      for (const task of this.open.values()) if (!sessions.withId(task.sessionId)) this.close(task.taskId);
    });
  }

  list(): Task[] {
    return [...this.open.values()]
      .map((task) => ({ ...task, sessionName: this.sessions.withId(task.sessionId)?.name ?? "" }))
      .sort((first, second) => first.suggestedAt - second.suggestedAt);
  }

  suggest(session: Session, title: string, prompt: string, callKey?: string): string {
    // A repeat of one call comes to the same id.
    const taskId = callKey ? `t${Buffer.from(hashSecret(callKey)).toString("hex").slice(0, 12)}` : newId("t");
    if (this.open.has(taskId)) return taskId;
    if (this.list().filter((task) => task.sessionId === session.id).length >= LIMITS.openTasks) {
      throw new AcpmuxError(
        "session.queue_full",
        `${LIMITS.openTasks} of your suggestions are still open. Wait for the user.`,
      );
    }
    const task = { taskId, sessionId: session.id, title, prompt, suggestedAt: Date.now() };
    this.open.set(taskId, task);
    this.table.put(taskId, task);
    this.sessions.log(session, { kind: "task_suggested", taskId, title });
    this.emit("changed");
    this.emit("suggested", session, title);
    return taskId;
  }

  async accept(actor: Caller, taskId: string): Promise<Session> {
    const { sessionId: parent, prompt } = this.get(taskId);
    const session = await this.starts.start({
      actor,
      parent,
      prompt,
      personStarted: true,
      idempotencyKey: `task ${taskId}`,
    });
    this.close(taskId);
    return session;
  }

  dismiss(taskId: string): void {
    this.close(this.get(taskId).taskId);
  }

  private get(taskId: string): TaskRecord {
    const task = this.open.get(taskId);
    if (task) return task;
    throw new AcpmuxError("task.not_found", `No task ${taskId} is open. \`acpmux task ls\` lists those that are.`);
  }

  private close(taskId: string): void {
    this.open.delete(taskId);
    this.table.delete(taskId);
    this.emit("changed");
  }
}
