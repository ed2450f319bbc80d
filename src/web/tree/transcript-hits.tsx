import { useEffect, useState } from "react";
import { useQuery } from "../calls.js";
import { Problem } from "../parts.js";
import { sessionLink } from "../route.js";

const TYPING_MS = 200;
const PAGE = 20;

export function TranscriptHits({ query }: { query: string }) {
  const [settled, setSettled] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setSettled(query), TYPING_MS);
    return () => clearTimeout(timer);
  }, [query]);
  const [more, setMore] = useState({ query, pages: 1 });
  const limit = PAGE * (more.query === settled ? more.pages : 1);
  const { result, error } = useQuery("_acpmux/search", { query: settled, limit });
  return (
    <section className="hits" aria-label="In transcripts">
      <h2>In transcripts</h2>
      <Problem>{error}</Problem>
      {result?.hits.length === 0 && (
        <p className="muted">{settled === query ? "No transcript has that." : "Searching…"}</p>
      )}
      {result?.hits.map(({ sessionId, name, seq, snippet }) => (
        <a
          key={`${sessionId} ${seq}`}
          href={`${sessionLink(sessionId)}?${new URLSearchParams({ at: `${seq}`, q: settled })}`}
        >
          <span className="name">{name}</span>
          <span className="muted">{snippet}</span>
        </a>
      ))}
      {result?.hits.length === limit && (
        <button type="button" className="quiet" onClick={() => setMore({ query: settled, pages: limit / PAGE + 1 })}>
          More
        </button>
      )}
    </section>
  );
}
