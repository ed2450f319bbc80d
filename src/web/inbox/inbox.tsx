import { useMemo } from "react";
import { findingsOf } from "../../transcript/digest-findings.js";
import { useDaemon } from "../daemon.js";
import { DigestView } from "../digest/digest.js";
import { Headline } from "../digest/findings.js";
import { useDigest } from "../digest/use-digest.js";
import { CHORD } from "../keys.js";
import { Empty, Key, Problem } from "../parts.js";
import { CardStack } from "./card-stack.js";
import { entriesOf } from "./entries.js";

export function Inbox() {
  const { requests, tasks, rows } = useDaemon();
  const { digest, error } = useDigest();
  const entries = useMemo(() => entriesOf(requests, tasks), [requests, tasks]);
  const { needs, looks } = useMemo(() => findingsOf(digest?.teams ?? [], true), [digest]);
  const withoutCard = needs.filter(({ kind }) => kind !== "request" && kind !== "task");
  const working = rows.filter(({ state }) => state === "working").length;
  return (
    <div className="page inbox">
      <header className="page-head">
        <h1>Inbox</h1>
        <p className="hints wide-only">
          <Key>j</Key> <Key>k</Key> choose a card <Key>{CHORD}↵</Key> allow <Key>{CHORD}⌫</Key> deny <Key>1</Key>–
          <Key>9</Key> pick
        </p>
        <Headline heading="Needs you" findings={withoutCard} />
        <Headline heading="Worth a look" findings={looks} />
      </header>
      <CardStack entries={entries}>
        {withoutCard.length === 0 && (
          <Empty title="Nothing waits for you">
            <p>
              {working > 0 && `${working} ${working === 1 ? "session is" : "sessions are"} working. `}
              Permissions, plans and questions from every session come here.
            </p>
          </Empty>
        )}
      </CardStack>
      <Problem>{error}</Problem>
      {digest && <DigestView teams={digest.teams} />}
    </div>
  );
}
