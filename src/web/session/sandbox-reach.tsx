import { useState } from "react";
import { revealHidden } from "../../protocol/request-text.js";
import type { Row } from "../../protocol/rows.js";
import { useAction, useQuery, useTick } from "../calls.js";
import { daemon } from "../daemon.js";
import { Problem } from "../parts.js";

type Kind = "hosts" | "write";

/** All that a session's sandbox may reach, each with where that comes from. */
export function SandboxReach({ row: { sessionId, name, sandbox, host } }: { row: Row }) {
  const { result, error, reload } = useQuery("_acpmux/info", { sessionId }, useTick());
  const action = useAction();
  const { root, project = "", ofProject = [], hosts = [], read = [], env = [] } = result?.reach ?? {};
  const own = { hosts: [], write: [], ...sandbox };
  const set = (kind: Kind, grants: string[]) => daemon.call("_acpmux/set_sandbox", { sessionId, [kind]: grants });
  const forget = (grant: string) =>
    daemon.call("_acpmux/grants/remove", { scope: project, grants: [grant] }).then(reload);

  const line = (grant: string, from: string, revoke?: () => Promise<unknown>) => (
    <li key={`${from} ${grant}`}>
      <code>{revealHidden(grant)}</code> <span className="muted">{from}</span>
      {revoke && (
        <button type="button" aria-label={`Revoke ${grant}`} onClick={({ detail }) => detail > 1 || action.run(revoke)}>
          Revoke
        </button>
      )}
    </li>
  );
  const granted = (kind: Kind) =>
    own[kind].map((grant) =>
      line(grant, `granted to ${name}`, () =>
        set(
          kind,
          own[kind].filter((each) => each !== grant),
        ),
      ),
    );
  const configured = (grants: string[]) => grants.map((grant) => line(grant, "config.json"));
  const grant = (kind: Kind) => (typed: string) => set(kind, [...new Set([...own[kind], typed])]);
  return (
    <>
      <h3>Network</h3>
      <ul aria-label="Network">
        <li>Its model's provider</li>
        {granted("hosts")}
        {ofProject.map((each) => line(each, "every sandbox of this project", host ? undefined : () => forget(each)))}
        {configured(hosts)}
      </ul>
      <Grant label="Host to allow" example="registry.example.com:443" onGrant={grant("hosts")} />
      <h3>To write</h3>
      <ul aria-label="To write">
        <li>Its own home and /tmp</li>
        {root && line(root, "its checkout")}
        {granted("write")}
      </ul>
      <Grant label="Folder to allow" example="/srv/data" onGrant={grant("write")} />
      <h3>To read</h3>
      <ul aria-label="To read">
        <li>The system's programs, your toolchains, its harness's set-up, and all that the project has committed</li>
        {configured(read)}
      </ul>
      <h3>Variables</h3>
      <ul aria-label="Variables">
        <li>PATH, the locale, and its harness's own</li>
        {configured(env)}
      </ul>
      <Problem>{action.error ?? error}</Problem>
    </>
  );
}

function Grant({
  label,
  example,
  onGrant,
}: {
  label: string;
  example: string;
  onGrant(typed: string): Promise<unknown>;
}) {
  const [typed, setTyped] = useState("");
  const action = useAction();
  const grant = () => typed.trim() && action.run(() => onGrant(typed.trim()).then(() => setTyped("")));
  return (
    <>
      <div className="entry">
        <input
          aria-label={label}
          placeholder={example}
          autoCapitalize="off"
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
          onInput={action.clear}
          onKeyDown={({ key }) => key === "Enter" && grant()}
        />
        <button type="button" disabled={!typed.trim()} onClick={grant}>
          Allow
        </button>
      </div>
      <Problem>{action.error}</Problem>
    </>
  );
}
