import { useRef, useState } from "react";
import { type DaemonState, useDaemon } from "./daemon.js";
import { useAttention } from "./inbox/attention.js";
import { Inbox } from "./inbox/inbox.js";
import { useShortcuts } from "./keys.js";
import { NewSession } from "./new-session.js";
import { Empty, Key, Problem, WithCode } from "./parts.js";
import { useRoute } from "./route.js";
import { SessionPage } from "./session/session-page.js";
import { SettingsPage } from "./settings/settings-page.js";
import { Sessions } from "./tree/sessions.js";

export function App() {
  const state = useDaemon();
  const route = useRoute();
  const search = useRef<HTMLInputElement>(null);
  const [starting, setStarting] = useState(false);
  const waiting = useAttention(state);
  useShortcuts({
    i: () => location.assign("#/"),
    c: () => setStarting(true),
    "/": () => search.current?.focus(),
  });
  if (!state.loaded) return <Doorstep {...state} />;
  const outage =
    state.link === "offline"
      ? "The daemon is not answering. Agents go on, and this page catches up when it is back."
      : state.hostProblems.join(" ");
  const current = (page: string) => (route.page === page ? "page" : undefined);
  return (
    <div className={`app on-${route.page}`}>
      <header className="top">
        <span className="brand">
          <img src="icon.svg" alt="" />
          <span>acpmux</span>
        </span>
        <nav aria-label="Pages">
          <a href="#/" aria-current={current("inbox")}>
            Inbox {waiting > 0 && <span className="count">{waiting}</span>}
          </a>
          <a href="#/sessions" className="narrow-only" aria-current={current("sessions")}>
            Sessions
          </a>
          <a href="#/settings" aria-current={current("settings")}>
            Settings
          </a>
        </nav>
        <button type="button" className="primary" onClick={() => setStarting(true)}>
          <span>
            New<span className="wide-only"> session</span>
          </span>
          <Key>c</Key>
        </button>
      </header>
      {outage && (
        <p className="offline" role="status">
          <WithCode text={outage} />
        </p>
      )}
      <Sessions search={search} currentId={route.page === "session" ? route.sessionId : undefined} />
      <main>
        {route.page === "session" && (
          <SessionPage key={route.sessionId} sessionId={route.sessionId} view={route.view} />
        )}
        {route.page === "settings" && <SettingsPage />}
        {(route.page === "inbox" || route.page === "sessions") && <Inbox />}
      </main>
      {starting && <NewSession onClose={() => setStarting(false)} />}
    </div>
  );
}

/** What there is to see before any data has come. */
function Doorstep({ link, problem }: DaemonState) {
  return (
    <main className="doorstep">
      <img src="icon.svg" alt="" />
      <h1>acpmux</h1>
      {link === "connecting" && <p role="status">Connecting…</p>}
      {link === "offline" && (
        <Empty title="The daemon is not answering">
          <p>
            Any command, such as <code>acpmux ls</code>, starts it. This page connects by itself.
          </p>
        </Empty>
      )}
      {link === "unpaired" && (
        <Empty title="This browser is not paired">
          <p>
            Run <code>acpmux web</code>, or <code>acpmux device pair</code> for another device, and open the link that
            it prints.
          </p>
          <Problem>{problem}</Problem>
        </Empty>
      )}
    </main>
  );
}
