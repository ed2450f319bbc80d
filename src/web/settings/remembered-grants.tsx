import { revealHidden } from "../../protocol/request-text.js";
import { useAction, useQuery, useTick } from "../calls.js";
import { daemon } from "../daemon.js";
import { Problem } from "../parts.js";

export function RememberedGrants() {
  const { result, error, reload } = useQuery("_acpmux/grants/list", {}, useTick());
  const action = useAction();
  const all =
    result?.grants.flatMap(({ scope, team, rules, hosts }) =>
      [...rules, ...hosts].map((grant) => ({ scope, team, grant })),
    ) ?? [];
  return (
    <section>
      <h2>Remembered</h2>
      <div className="panel">
        {all.length === 0 && (
          <p className="setting muted">Rules and hosts that you allow for a team or a project are listed here.</p>
        )}
        {all.map(({ scope, team, grant }) => (
          <div key={`${scope} ${grant}`} className="setting">
            <div>
              <code>{revealHidden(grant)}</code>
              <p className="muted">{team ? `The team of ${team}` : scope}</p>
            </div>
            <button
              type="button"
              aria-label={`Revoke ${grant}`}
              onClick={() =>
                action.run(() => daemon.call("_acpmux/grants/remove", { scope, grants: [grant] }).then(reload))
              }
            >
              Revoke
            </button>
          </div>
        ))}
      </div>
      <Problem>{action.error ?? error}</Problem>
    </section>
  );
}
