import { useMemo } from "react";
import { tokensOfCode } from "../../transcript/grammars.js";

export function Highlighted({ code, language }: { code: string; language: string }) {
  const tokens = useMemo(() => tokensOfCode(code, language), [code, language]);
  return tokens.map(({ text, kind }, index) =>
    kind ? (
      <span key={index} className={kind}>
        {text}
      </span>
    ) : (
      text
    ),
  );
}
