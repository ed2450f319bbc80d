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

export interface CodeToken {
  text: string;
  /** One of highlight.js's classes, such as `hljs-keyword`. */
  kind?: string;
}

/** `language` is a name or a file's extension. Code in any other is one plain token. */
export function tokensOfCode(code: string, language: string): CodeToken[] {
  if (code.length > MAX_CHARS || !lowlight.registered(language)) return [{ text: code }];
  const flatten = (nodes: ReturnType<typeof lowlight.highlight>["children"], kind?: string): CodeToken[] =>
    nodes.flatMap((node) =>
      node.type === "element"
        ? flatten(node.children, String([node.properties.className].flat()[0]))
        : { text: "value" in node ? node.value : "", kind },
    );
  return flatten(lowlight.highlight(language, code).children);
}
