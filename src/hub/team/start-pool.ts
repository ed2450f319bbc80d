import type { Sandbox } from "../../authority/order.js";
import { poolAtStart } from "../../authority/pool.js";
import { AcpmuxError } from "../../protocol/errors.js";
import type { Uses } from "../services.js";
import type { Caller, Session } from "../session/session.js";
import { boundsOf } from "./judge-start.js";
import type { Draft, StartRequest } from "./start-draft.js";
import { wantsCheckout } from "./workplace.js";

const holderOf = ({ name, level, record }: Session) => ({ name, isSandboxed: Boolean(level.sandbox), on: record.on });

/** The runners of a sandboxed start, unless it runs only here. Rejects if nothing would confine it. */
export async function poolFor(
  { config, machine, settings }: Uses<"config" | "machine" | "settings">,
  actor: Caller,
  request: StartRequest,
  draft: Draft,
  sandbox: Sandbox,
): Promise<string[] | undefined> {
  const noSandboxHere = await machine.sandboxes.assertWorks(draft.env).then(
    () => undefined,
    (error) => {
      // The person's shell is on their own terminal, which no runner has.
      if (request.shellOf || !(error instanceof AcpmuxError) || error.reason !== "sandbox.unavailable") throw error;
      return error.message;
    },
  );
  const bounds = boundsOf(actor, draft);
  const outer =
    draft.outerSandbox && bounds.find(({ record }) => record.sandboxPaths?.root === draft.outerSandbox?.root);
  return poolAtStart(
    {
      named: draft.work.on,
      bounds: bounds.map(holderOf),
      runners: [...config.current.runners].map(([name, { kind }]) => ({ name, isContainer: kind === "image" })),
      noSandboxHere,
      workplace: wantsCheckout(draft, true) ? "clone" : outer ? holderOf(outer) : "folder",
      write: sandbox.write,
    },
    settings.current,
  );
}
