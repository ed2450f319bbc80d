import { useMemo } from "react";
import { useDaemon } from "../daemon.js";
import { Empty, Key } from "../parts.js";
import { CardStack } from "./card-stack.js";
import { DigestView } from "./digest.js";
import { entriesOf } from "./entries.js";
import { CHORD } from "./input-guards.js";

export function Inbox() {
  const { requests, tasks, rows } = useDaemon();
  const entries = useMemo(() => entriesOf(requests, tasks), [requests, tasks]);
  const working = rows.filter(({ state }) => state === "working").length;
  return (
    <div className="page">
      <header className="page-head">
        <h1>Inbox</h1>
        <p className="hints wide-only">
          <Key>j</Key> <Key>k</Key> choose a card <Key>{CHORD}↵</Key> allow <Key>{CHORD}⌫</Key> deny <Key>1</Key>–
          <Key>9</Key> pick
        </p>
      </header>
      <CardStack entries={entries}>
        <Empty title="Nothing waits for you">
          <p>
            {working > 0 && `${working} ${working === 1 ? "session is" : "sessions are"} working. `}
            Permissions, plans and questions from every session come here.
          </p>
        </Empty>
      </CardStack>
      <DigestView />
    </div>
  );
}
