import { hashSecret, newId } from "../../identity/tokens.js";
import { AcpmuxError } from "../../protocol/errors.js";
import { LIMITS } from "../../protocol/limits.js";
import type { Task } from "../../protocol/rows.js";
import type { Table } from "../../store/table.js";
import { clock } from "../../system/clock.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import type { Caller, Session } from "../session/session.js";
import type { Starts } from "./starts.js";

type TaskRecord = Omit<Task, "sessionName">;

/** Work that an agent offers and only the person can start. */
export class Tasks {
  private readonly table: Table<TaskRecord>;
  private readonly open: Map<string, TaskRecord>;

  constructor(
    private readonly services: Uses<"events" | "sessions" | "store">,
    private readonly starts: Starts,
  ) {
    this.table = services.store.table("tasks");
    this.open = new Map(this.table.load().map((task) => [task.taskId, task]));
  }

  readonly reactions: Reactions = {
    rows_committed: () => {
      for (const task of this.open.values())
        if (!this.services.sessions.withId(task.sessionId)) this.close(task.taskId);
    },
  };

  list(): Task[] {
    return [...this.open.values()]
      .map((task) => ({ ...task, sessionName: this.services.sessions.withId(task.sessionId)?.name ?? "" }))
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
    const task = { taskId, sessionId: session.id, title, prompt, suggestedAt: clock.now() };
    this.open.set(taskId, task);
    this.table.put(taskId, task);
    this.services.sessions.apply(session, { type: "noted", event: { kind: "task_suggested", taskId, title } });
    this.services.events.emit("tasks_changed", {});
    this.services.events.emit("task_suggested", { session, title });
    return taskId;
  }

  async accept(actor: Caller, taskId: string): Promise<Session> {
    const { sessionId: parent, prompt, title } = this.get(taskId);
    const stem =
      title
        .toLowerCase()
        .match(/[a-z\d]+/g)
        ?.join("-")
        .slice(0, 40) ?? "task";
    const isTaken = this.services.sessions.all().some(({ name }) => name === stem);
    const session = await this.starts.start(actor, {
      parent,
      prompt,
      personStarted: true,
      name: isTaken ? this.services.sessions.freeName(stem) : stem,
      author: `session ${this.services.sessions.get(parent).name}, as a task that the user accepted`,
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
    this.services.events.emit("tasks_changed", {});
  }
}
