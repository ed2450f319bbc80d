import bash from "highlight.js/lib/languages/bash";
import c from "highlight.js/lib/languages/cpp";
import css from "highlight.js/lib/languages/css";
import go from "highlight.js/lib/languages/go";
import ini from "highlight.js/lib/languages/ini";
import java from "highlight.js/lib/languages/java";
import javascript from "highlight.js/lib/languages/javascript";
import json from "highlight.js/lib/languages/json";
import python from "highlight.js/lib/languages/python";
import ruby from "highlight.js/lib/languages/ruby";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import typescript from "highlight.js/lib/languages/typescript";
import xml from "highlight.js/lib/languages/xml";
import yaml from "highlight.js/lib/languages/yaml";
import { createLowlight } from "lowlight";
import type { ReactNode } from "react";
import { useMemo } from "react";

const lowlight = createLowlight({
  bash,
  c,
  css,
  go,
  ini,
  java,
  javascript,
  json,
  python,
  ruby,
  rust,
  sql,
  typescript,
  xml,
  yaml,
});

/** The grammars are regular expressions, and take more than linear time on some input. */
const MAX_CHARS = 10_000;

type Token = ReturnType<typeof lowlight.highlight>["children"][number];

/** `language` is a name or a file's extension. Code in any other is shown plain. */
export function Highlighted({ code, language }: { code: string; language: string }) {
  const isKnown = code.length <= MAX_CHARS && lowlight.registered(language);
  return useMemo(
    () => (isKnown ? elementsOf(lowlight.highlight(language, code).children) : code),
    [isKnown, language, code],
  );
}

function elementsOf(tokens: Token[]): ReactNode {
  return tokens.map((token, index) =>
    token.type === "element" ? (
      <span key={index} className={[token.properties.className].flat().join(" ")}>
        {elementsOf(token.children)}
      </span>
    ) : (
      "value" in token && token.value
    ),
  );
}
