/** Why a call was refused. Scripts match on these, so a released one never changes its meaning. */
export type Reason =
  | "answers.invalid"
  | "budget.unpriced"
  | "config.invalid"
  | "cwd.invalid"
  | "daemon.already_running"
  | "daemon.disconnected"
  | "daemon.unavailable"
  | "daemon.unresponsive"
  | "daemon.unsupported"
  | "database.damaged"
  | "database.too_new"
  | "device.not_found"
  | "disk_full"
  | "full_access_off"
  | "harness.auth_required"
  | "harness.failed"
  | "harness.not_found"
  | "host.failed"
  | "host.locked"
  | "host.not_found"
  | "host.passphrase_required"
  | "host.unreachable"
  | "host.unsupported"
  | "internal"
  | "interrupted"
  | "keeper.unresponsive"
  | "land.busy"
  | "land.changed"
  | "land.check_failed"
  | "land.conflict"
  | "land.denied"
  | "land.failed"
  | "land.no_target"
  | "land.rejected"
  | "land.target_dirty"
  | "method.not_found"
  | "mode.refused"
  | "mode.unknown"
  | "model.unknown"
  | "name.taken"
  | "pairing.invalid"
  | "pairing.required"
  | "permission.already_decided"
  | "permission.not_found"
  | "permission.person_required"
  | "person.agents_alive"
  | "person.not_enrolled"
  | "person.rate_limited"
  | "person.wrong_passphrase"
  | "policy_changed"
  | "preset.not_found"
  | "prompt.pending"
  | "remote.capped"
  | "remote.not_allowed"
  | "remote.person_required"
  | "remote.unknown_folder"
  | "request.invalid"
  | "request.too_large"
  | "rewind.failed"
  | "rewind.no_checkpoint"
  | "runner.failed"
  | "runner.not_found"
  | "sandbox.confined"
  | "sandbox.unavailable"
  | "session.busy"
  | "session.not_found"
  | "session.queue_full"
  | "session.stopped"
  | "settings.invalid"
  | "settings.user_only"
  | "setup.failed"
  | "start.launch_fields"
  | "start.no_asking_mode"
  | "start.starter_changing"
  | "start.untrusted"
  | "subsessions.answers_off"
  | "subsessions.caller_required"
  | "subsessions.max_children"
  | "subsessions.max_depth"
  | "subsessions.not_a_question"
  | "subsessions.not_family"
  | "subsessions.person_started"
  | "subsessions.receiver_wider"
  | "sync.conflict"
  | "sync.denied"
  | "sync.failed"
  | "task.not_found"
  | "timeout"
  | "turn.cancelled"
  | "turn.failed"
  | "usage"
  | "worktree.failed"
  | "worktree.none";

/** The failures of a land whose message is worth sending to the worker. */
export const WORKER_CAN_MEND: Reason[] = ["land.conflict", "land.check_failed"];

/** A refusal or failure whose message is fit to show: it names the cause and the way out. */
export class AcpmuxError extends Error {
  override readonly name = "AcpmuxError";

  constructor(
    readonly reason: Reason,
    message: string,
  ) {
    super(message);
  }

  /** The daemon's program has a copy of this class of its own, and its errors reach the command that loaded it. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    // biome-ignore lint/complexity/noThisInStatic: a subclass inherits this method, and must match only its own errors.
    if (this !== AcpmuxError) return Function.prototype[Symbol.hasInstance].call(this, value);
    return value instanceof Error && value.name === "AcpmuxError";
  }
}

export function hasReason(error: unknown, ...reasons: Reason[]): error is AcpmuxError {
  return error instanceof AcpmuxError && reasons.includes(error.reason);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function asAcpmuxError(error: unknown): AcpmuxError {
  return error instanceof AcpmuxError ? error : new AcpmuxError("internal", messageOf(error));
}

export interface Explanation {
  reason: Reason;
  sentence(cause: string): string;
}

/** Gives a failure of `work` a reason, and a sentence around its cause. One that has a reason already keeps it. */
export async function explained<Result>(
  { reason, sentence }: Explanation,
  work: () => Promise<Result>,
): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof AcpmuxError ? error : new AcpmuxError(reason, sentence(messageOf(error)));
  }
}

/** A list for a sentence, cut short if it is long. */
export function someOf(names: string[], most = 3): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}
