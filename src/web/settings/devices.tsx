import { useAction, useQuery, useTick } from "../calls.js";
import { daemon } from "../daemon.js";
import { Ago, Confirmed, Problem } from "../parts.js";

export function Devices() {
  const { result, error, reload } = useQuery("_acpmux/device/list", {}, useTick());
  const action = useAction();
  return (
    <section>
      <h2>Paired devices</h2>
      <div className="panel">
        {result?.devices.map(({ id, name, kind, fullAccess = false, pairedAt, current }) => (
          <div key={id} className="setting">
            <div>
              <strong>{name}</strong> <span className="tag">{current ? "this browser" : kind}</span>
              <p className="muted">
                Paired <Ago at={pairedAt} />
              </p>
            </div>
            {kind !== "browser" && (
              <label className="check">
                <input
                  type="checkbox"
                  checked={fullAccess}
                  onChange={({ target }) =>
                    action.run(() =>
                      daemon.call("_acpmux/device/set", { device: id, fullAccess: target.checked }).then(reload),
                    )
                  }
                />
                Full access
              </label>
            )}
            <Confirmed
              question={Boolean(current) && "Revoke this browser? It then needs a new link from acpmux web."}
              aria-label={`Revoke ${name}`}
              onConfirm={() => action.run(() => daemon.call("_acpmux/device/remove", { device: id }).then(reload))}
            >
              Revoke
            </Confirmed>
          </div>
        ))}
      </div>
      <Problem>{action.error ?? error}</Problem>
    </section>
  );
}
