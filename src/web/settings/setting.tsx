import { type ReactNode, useId } from "react";
import { Problem } from "../parts.js";

interface Props {
  label: string;
  description: string;
  error?: string;
  /** Makes the control, which takes the id that the label names. */
  children(id: string): ReactNode;
}

export function Setting({ label, description, error, children }: Props) {
  const id = useId();
  return (
    <div className="setting">
      <div>
        <label htmlFor={id}>{label}</label>
        <p className="muted">{description}</p>
        <Problem>{error}</Problem>
      </div>
      {children(id)}
    </div>
  );
}
