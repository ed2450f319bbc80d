import { useEffect, useState } from "react";
import { useQuery } from "../calls.js";
import { Problem } from "../parts.js";
import { sessionLink } from "../route.js";

const TYPING_MS = 200;

export function TranscriptHits({ query }: { query: string }) {
  const [settled, setSettled] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setSettled(query), TYPING_MS);
    return () => clearTimeout(timer);
  }, [query]);
  const { result, error } = useQuery("_acpmux/search", { query: settled, limit: 20 });
  return (
    <section className="hits" aria-label="In transcripts">
      <h2>In transcripts</h2>
      <Problem>{error}</Problem>
      {result?.hits.length === 0 && (
        <p className="muted">{settled === query ? "No transcript has that." : "Searching…"}</p>
      )}
      {result?.hits.map(({ sessionId, name, seq, snippet }) => (
        <a key={`${sessionId} ${seq}`} href={sessionLink(sessionId)}>
          <span className="name">{name}</span>
          <span className="muted">{snippet}</span>
        </a>
      ))}
    </section>
  );
}
