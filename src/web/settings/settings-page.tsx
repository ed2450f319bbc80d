import { POLICIES } from "../../protocol/levels.js";
import type { SettingKey, SettingRow } from "../../protocol/settings.js";
import { useAction, useQuery, useTick } from "../calls.js";
import { daemon, useDaemon } from "../daemon.js";
import { Options, Problem } from "../parts.js";
import { BrowserSettings } from "./browser-settings.js";
import { Devices } from "./devices.js";
import { RememberedGrants } from "./remembered-grants.js";
import { Setting } from "./setting.js";

const SECTIONS: { title: string; groups: Record<string, Partial<Record<SettingKey, string>>> }[] = [
  {
    title: "Agents",
    groups: {
      "Sub-sessions": {
        "agents.subsessions.answerQuestions": "Let Sessions Answer Their Sub-sessions' Questions",
        "agents.subsessions.answerCodexQuestions": "Include Codex's Questions",
        "agents.subsessions.maxRunning": "Working at Once",
        "agents.subsessions.maxChildren": "Children",
        "agents.subsessions.maxDepth": "Depth",
      },
      Limits: {
        "sessions.dailyBudget": "Daily Budget",
        "sessions.meter": "Meter",
        "sessions.maxLive": "Agents at Once",
      },
      Levels: {
        "agents.allowWiderPolicy": "Allow Wider Policies",
        "sessions.allowFullAccess": "Allow Full Access",
        "sessions.startLevel": "Start Level",
        "sessions.sandbox": "Sandbox",
        "local.maxPolicy": "Widest Local Policy",
      },
    },
  },
  { title: "Remote", groups: { Dashboard: { "web.allowedHosts": "Allowed Host Names" } } },
];

const CHOICES: Record<string, readonly string[]> = {
  "sessions.meter": ["auto", "always", "off"],
  "sessions.startLevel": ["asking", "full"],
  "local.maxPolicy": POLICIES,
  "sessions.sandbox": ["off", "always"],
};

export function SettingsPage() {
  const isPerson = useDaemon().actor === "person";
  const { result, error, reload } = useQuery("_acpmux/settings/list", {}, useTick());
  const rows = new Map(result?.settings.map((row) => [row.key, row]));
  return (
    <div className="page settings">
      <header className="page-head">
        <h1>Settings</h1>
      </header>
      <Problem>{error}</Problem>
      {!isPerson && (
        <p className="muted">A paired device changes no setting. Change them on the daemon's own machine.</p>
      )}
      {SECTIONS.map(({ title, groups }) => (
        <section key={title}>
          <h2>{title}</h2>
          {Object.entries(groups).map(([group, labels]) => (
            <fieldset key={group} disabled={!isPerson}>
              <legend>
                <h3>{group}</h3>
              </legend>
              <div className="panel">
                {Object.entries(labels).map(([key, label]) => {
                  const row = rows.get(key);
                  return row && <DaemonSetting key={key} label={label} row={row} onSaved={reload} />;
                })}
              </div>
            </fieldset>
          ))}
        </section>
      ))}
      <RememberedGrants />
      <BrowserSettings />
      {isPerson && <Devices />}
    </div>
  );
}

function DaemonSetting({
  label,
  row: { key, value, description },
  onSaved,
}: {
  label: string;
  row: SettingRow;
  onSaved(): void;
}) {
  const action = useAction();
  const save = (next: unknown) =>
    action.run(() => daemon.call("_acpmux/settings/set", { key, value: next }).then(onSaved));
  const choices = CHOICES[key];
  return (
    <Setting label={label} description={description} error={action.error}>
      {(id) =>
        typeof value === "boolean" ? (
          <input
            id={id}
            type="checkbox"
            className="switch"
            checked={value}
            onChange={({ target }) => save(target.checked)}
          />
        ) : choices ? (
          <select id={id} value={value} onChange={({ target }) => save(target.value)}>
            <Options values={choices} />
          </select>
        ) : (
          <input
            id={id}
            key={value}
            size={typeof value === "number" ? 10 : undefined}
            defaultValue={value}
            onChange={action.clear}
            onKeyDown={({ key: pressed, currentTarget }) => pressed === "Enter" && currentTarget.blur()}
            onBlur={({ target }) =>
              target.value !== String(value) &&
              save(
                typeof value === "number" && /^\s*\d[\d.]*\s*$/.test(target.value)
                  ? Number(target.value)
                  : target.value,
              )
            }
          />
        )
      }
    </Setting>
  );
}
