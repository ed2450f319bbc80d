import { useId, useState } from "react";
import { freeText } from "../../protocol/request-text.js";
import type { Answer, Item } from "../../protocol/rows.js";
import type { CardItem } from "../../transcript/request-card.js";
import { useDraft } from "../drafts.js";
import { Key, Problem } from "../parts.js";
import { Choice, type Decide } from "./choices.js";

interface Draft {
  options: string[];
  text: string;
}

function defaultOf({ options, default: values = [] }: Item): Draft {
  return options.length > 0 ? { options: values, text: "" } : { options: [], text: values.join("\n") };
}

/** A list of free texts, which is written one to a line. */
const isList = ({ multiSelect, options }: Item) => multiSelect && options.length === 0;

/** A question's or a form's items. The daemon checks the answers, and its refusal names the item. */
export function ItemsForm({
  id,
  items,
  decide,
  error,
}: {
  id: string;
  items: CardItem[];
  decide: Decide;
  error?: string;
}) {
  const [stored, setStored] = useDraft<Record<string, Draft>>(`answers ${id}`, {});
  // A secret is never written to the browser's store.
  const [secrets, setSecrets] = useState<Record<string, Draft>>({});
  const [edited, setEdited] = useState<string>();
  const draftOf = (item: Item) => (item.secret ? secrets : stored)[item.id] ?? defaultOf(item);
  const faulty =
    error === undefined ? undefined : items.find(({ prompt }) => error.includes(`"${prompt.slice(0, 200)}"`));

  const answer = () => {
    const given = items.map((item): [string, Answer[]] => {
      const { options, text } = draftOf(item);
      if (isList(item)) return [item.id, text.split("\n").filter((line) => line.trim())];
      return [item.id, text.trim() ? [...options, freeText(item, text)] : options];
    });
    setEdited(undefined);
    decide({
      answers: Object.fromEntries(given.filter(([, values], index) => values.length > 0 || items[index]?.default)),
    });
  };
  const change = (item: Item, draft: Draft) => {
    if (item.secret) setSecrets({ ...secrets, [item.id]: draft });
    else setStored({ ...stored, [item.id]: draft });
    if (item === faulty) setEdited(item.id);
  };
  return (
    <>
      {items.map((item) => (
        <ItemField
          key={item.id}
          item={item}
          draft={draftOf(item)}
          problem={
            item === faulty && edited !== item.id
              ? `This ${/(?:needs|takes|cannot) [^"]*$/.exec(error ?? "")?.[0] ?? "is not accepted."}`
              : undefined
          }
          onChange={(draft) => change(item, draft)}
          onEnter={(field) =>
            item === items.at(-1)
              ? answer()
              : field.closest(".item")?.nextElementSibling?.querySelector<HTMLElement>("input, textarea")?.focus()
          }
        />
      ))}
      <div className="actions">
        <Choice primary chord="Enter" onChoose={answer}>
          Answer
        </Choice>
        <Choice chord="Backspace" onChoose={() => decide({})}>
          Decline
        </Choice>
      </div>
      <Problem>{faulty ? undefined : error}</Problem>
    </>
  );
}

function ItemField(props: {
  item: CardItem;
  draft: Draft;
  problem?: string;
  onChange(draft: Draft): void;
  onEnter(field: Element): void;
}) {
  const { item, draft, problem, onChange, onEnter } = props;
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
        {item.notes.length > 0 && <span className="muted"> ({item.notes.join(", ")})</span>}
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
      {item.optional && !item.multiSelect && draft.options.length > 0 && (
        <button type="button" className="quiet" onClick={() => onChange({ options: [], text: "" })}>
          Leave it unanswered
        </button>
      )}
      {isList(item) && (
        <textarea
          aria-label={item.prompt}
          placeholder="One on each line"
          value={draft.text}
          onChange={({ target }) => onChange({ options: [], text: target.value })}
        />
      )}
      {item.allowsOther && !isList(item) && (
        <input
          type={item.secret ? "password" : "text"}
          autoComplete="off"
          aria-label={item.options.length > 0 ? `Your own answer to: ${item.prompt}` : item.prompt}
          placeholder={item.options.length > 0 ? "Or your own answer" : undefined}
          value={draft.text}
          onChange={({ target }) => onChange({ options: item.multiSelect ? draft.options : [], text: target.value })}
          onKeyDown={({ key, repeat, ctrlKey, metaKey, nativeEvent, currentTarget }) =>
            key === "Enter" && !(repeat || ctrlKey || metaKey || nativeEvent.isComposing) && onEnter(currentTarget)
          }
        />
      )}
      <Problem>{problem}</Problem>
    </fieldset>
  );
}
