import type { Failure } from "../../harness/failure.js";
import { hashSecret } from "../../identity/tokens.js";
import { LIMITS } from "../../protocol/limits.js";
import type { Timer } from "../../system/clock.js";
import { clock } from "../../system/clock.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import type { Blocker } from "../session/gate.js";
import type { Session } from "../session/session.js";

const FIRST_WAIT_MS = 5000;
const LONGEST_WAIT_MS = 15 * 60_000;
/** A limit that ends later than this fails the turn, so that somebody hears of it. */
const FURTHEST_RESET_MS = 24 * 3_600_000;
/** After a limit, one session goes on, then two more, then four, this far apart. */
const STEP_MS = 2000;

type Limit = Blocker & { reason: "limit" };

/** Waits out a provider's limits. The sessions on one sign-in wait together, and come back a few at a time. */
export class Retries {
  private readonly timers = new Map<string, Timer>();

  constructor(private readonly services: Uses<"config" | "sessions">) {}

  readonly reactions: Reactions = {
    prompt_dropped: ({ session }) => {
      if (session.record.queue.length === 0 && session.blocker("limit")) this.release(session);
    },
  };

  recover(): void {
    const signIns = this.services.sessions.all().flatMap((session) => session.blocker("limit")?.signIn ?? []);
    for (const signIn of new Set(signIns)) this.schedule(signIn);
  }

  /** Makes the session wait if its failed turn is to be tried again, and returns until when. */
  waitAfter(session: Session, { kind, resetsAt }: Failure): number | undefined {
    const { retries, cancelling } = session.record.turn ?? {};
    const mends = kind === "rate_limit" || kind === "quota" || kind === "overloaded" || kind === "network";
    const now = clock.now();
    if (
      !mends ||
      cancelling ||
      retries === undefined ||
      retries >= LIMITS.retries ||
      (resetsAt ?? 0) > now + FURTHEST_RESET_MS
    )
      return undefined;
    const backoff = Math.min(FIRST_WAIT_MS * 2 ** retries, LONGEST_WAIT_MS) * (0.5 + Math.random() / 2);
    const signIn = signInOf(this.services, session);
    const waiting = this.waitingOn(signIn);
    const own = resetsAt && resetsAt > now ? resetsAt : now + backoff;
    const until = Math.round(Math.max(own, waiting[0]?.blocker("limit")?.until ?? 0));
    for (const each of [...waiting, session]) this.hold(each, { reason: "limit", kind, until, signIn });
    this.schedule(signIn);
    return until;
  }

  /** For a session that is about to begin a turn. */
  joinIfLimited(session: Session): void {
    if (this.timers.size === 0) return;
    const limit = this.waitingOn(signInOf(this.services, session))[0]?.blocker("limit");
    if (limit && limit.until > clock.now()) this.hold(session, limit);
  }

  private hold(session: Session, blocker: Limit): void {
    this.services.sessions.apply(session, { type: "gate_closed", blocker });
  }

  private release(session: Session): void {
    this.services.sessions.apply(session, { type: "gate_opened", reason: "limit" });
  }

  private waitingOn(signIn: string): Session[] {
    return this.services.sessions.all().filter((session) => session.blocker("limit")?.signIn === signIn);
  }

  private schedule(signIn: string, count = 1): void {
    const until = this.waitingOn(signIn)[0]?.blocker("limit")?.until;
    this.timers.get(signIn)?.cancel();
    this.timers.delete(signIn);
    if (until === undefined) return;
    const letSomeGo = () => {
      for (const session of this.waitingOn(signIn).slice(0, count)) this.release(session);
      this.schedule(signIn, 2 * count);
    };
    this.timers.set(signIn, clock.at(count === 1 ? until : clock.now() + STEP_MS, letSomeGo));
  }
}

/** A hash of what decides whose account an agent uses. */
function signInOf({ config }: Uses<"config">, { family, record, environment }: Session): string {
  const env = { ...environment, ...config.current.harnesses.get(record.harness)?.env };
  const deciding = Object.entries(env).filter(([name]) =>
    /^HOME$|_(API_KEY|AUTH_TOKEN|OAUTH_TOKEN|BASE_URL|CONFIG_DIR)$|^CODEX_HOME$/.test(name),
  );
  return hashSecret(JSON.stringify([family, deciding.sort(), ...(record.hasOwnLimit ? [record.model] : [])])).slice(
    0,
    12,
  );
}
