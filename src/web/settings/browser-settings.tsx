import { useAction } from "../calls.js";
import { usePreference } from "../preferences.js";
import { Setting } from "./setting.js";

export function BrowserSettings() {
  const [theme, setTheme] = usePreference("theme");
  const [notifications, setNotifications] = usePreference("notifications");
  const action = useAction();
  async function notify(on: boolean): Promise<void> {
    if (on && (await globalThis.Notification?.requestPermission()) !== "granted") {
      throw new Error("The browser does not let this page notify you. Allow that in its settings for this site.");
    }
    setNotifications(on ? "on" : "");
  }
  return (
    <section>
      <h2>This browser</h2>
      <div className="panel">
        <Setting
          label="Notifications"
          description="Tell me when something waits while I look elsewhere."
          error={action.error}
        >
          {(id) => (
            <input
              id={id}
              type="checkbox"
              className="switch"
              checked={notifications === "on"}
              onChange={({ target }) => action.run(() => notify(target.checked))}
            />
          )}
        </Setting>
        <Setting label="Theme" description="Light, dark, or as the system is.">
          {(id) => (
            <select id={id} value={theme} onChange={({ target }) => setTheme(target.value)}>
              <option value="">System</option>
              <option value="light">Light</option>
              <option value="dark">Dark</option>
            </select>
          )}
        </Setting>
      </div>
    </section>
  );
}
