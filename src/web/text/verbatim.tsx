import { createContext, useContext, useState } from "react";
import { revealHidden } from "../../protocol/request-text.js";

const FIRST_CHARS = 20_000;

/** True within a block that is to be shown whole, as a search's hit is. */
export const ShownWhole = createContext(false);

/** Text exactly as it is, with what would be invisible spelt out. Unless it is `whole`, a long one unfolds on request. */
export function Verbatim({ text, whole = false, className }: { text: string; whole?: boolean; className?: string }) {
  const [unfolded, setUnfolded] = useState(useContext(ShownWhole) || whole);
  const cut = !unfolded && text.length > FIRST_CHARS;
  return (
    <>
      <pre className={className} tabIndex={className === "output" ? 0 : undefined}>
        {revealHidden(cut ? text.slice(0, FIRST_CHARS) : text)}
      </pre>
      {cut && (
        <button type="button" onClick={() => setUnfolded(true)}>
          Show all {text.length.toLocaleString()} characters
        </button>
      )}
    </>
  );
}
