import { useId, useState } from "react";
import type { Item } from "../../protocol/rows.js";
import { Key } from "../parts.js";
import { Choice, type Decide } from "./choices.js";

interface Draft {
  options: string[];
  text: string;
}

const BLANK: Draft = { options: [], text: "" };

/** A question's or a form's items. The daemon checks the answers, and its refusal names the item. */
export function ItemsForm({ items, decide }: { items: Item[]; decide: Decide }) {
  const [drafts, setDrafts] = useState<Record<string, Draft>>({});
  const answer = () => {
    const given = Object.entries(drafts).map(([id, { options, text }]): [string, string[]] => [
      id,
      text.trim() ? [...options, text] : options,
    ]);
    decide({ answers: Object.fromEntries(given.filter(([, values]) => values.length > 0)) });
  };
  return (
    <>
      {items.map((item) => (
        <ItemField
          key={item.id}
          item={item}
          draft={drafts[item.id] ?? BLANK}
          onChange={(draft) => setDrafts({ ...drafts, [item.id]: draft })}
          onEnter={answer}
        />
      ))}
      <div className="actions">
        <Choice primary shortcut="Enter" onClick={answer}>
          Answer
        </Choice>
        <Choice shortcut="d" onClick={() => decide({})}>
          Decline
        </Choice>
      </div>
    </>
  );
}

function ItemField(props: { item: Item; draft: Draft; onChange(draft: Draft): void; onEnter(): void }) {
  const { item, draft, onChange, onEnter } = props;
  const group = useId();
  const pick = (id: string, on: boolean) => {
    const others = draft.options.filter((picked) => picked !== id);
    onChange(item.multiSelect ? { ...draft, options: on ? [...others, id] : others } : { options: [id], text: "" });
  };
  return (
    <fieldset className="item">
      <legend>
        {item.header && <span className="tag">{item.header}</span>}
        {item.prompt}
        {(item.multiSelect || item.optional) && (
          <span className="muted"> {item.optional ? "Optional" : "Choose any"}</span>
        )}
      </legend>
      {item.options.map(({ id, label, detail }, index) => (
        <label key={id} className="option">
          <input
            type={item.multiSelect ? "checkbox" : "radio"}
            name={group}
            aria-keyshortcuts={index < 9 ? String(index + 1) : undefined}
            checked={draft.options.includes(id)}
            onChange={({ target }) => pick(id, target.checked)}
          />
          <span>
            {label} {detail && <span className="muted">{detail}</span>}
          </span>
          {index < 9 && <Key>{index + 1}</Key>}
        </label>
      ))}
      {item.allowsOther && (
        <input
          type={item.secret ? "password" : "text"}
          autoComplete="off"
          aria-label={item.options.length > 0 ? `Your own answer to: ${item.prompt}` : item.prompt}
          placeholder={item.options.length > 0 ? "Or your own answer" : undefined}
          value={draft.text}
          onChange={({ target }) => onChange({ options: item.multiSelect ? draft.options : [], text: target.value })}
          onKeyDown={({ key, repeat, nativeEvent }) =>
            key === "Enter" && !repeat && !nativeEvent.isComposing && onEnter()
          }
        />
      )}
    </fieldset>
  );
}
