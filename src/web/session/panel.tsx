import { type ReactNode, useState } from "react";
import { showModal } from "../parts.js";

/** A button that opens a dialog of the same name. */
export function Panel({ name, children }: { name: string; children: ReactNode }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" onClick={() => setOpen(true)}>
        {name}
      </button>
      {isOpen && (
        <dialog ref={showModal} aria-label={name} onClose={() => setOpen(false)}>
          <div className="sheet">
            <h2>{name}</h2>
            {children}
            <button type="button" onClick={() => setOpen(false)}>
              Close
            </button>
          </div>
        </dialog>
      )}
    </>
  );
}
