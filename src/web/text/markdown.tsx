import { Component, type ReactNode } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { Highlighted } from "./highlight.js";
import { Verbatim } from "./verbatim.js";

/** Parsing takes more than linear time on some input, so a text beyond this is shown as it is. */
const MAX_MARKDOWN_CHARS = 40_000;
const PLUGINS = [remarkGfm];

const COMPONENTS: Components = {
  // An image's address can carry out whatever the agent has read.
  img: ({ alt }) => <span className="tag">image not loaded{alt && `: ${alt}`}</span>,
  a: ({ href = "", children }) =>
    /^(https?|mailto):/i.test(href) ? (
      <a href={href} title={href} target="_blank" rel="noreferrer noopener">
        {children}
      </a>
    ) : (
      children
    ),
  code: ({ className, children }) => (
    <code>
      {className && typeof children === "string" ? (
        <Highlighted code={children} language={className.replace("language-", "")} />
      ) : (
        children
      )}
    </code>
  ),
  input: ({ checked }) => (checked ? "☑" : "☐"),
};

/** An agent's Markdown. HTML in it is shown as text. */
export class Markdown extends Component<{ text: string }, { failed: boolean }> {
  override state = { failed: false };

  /** Text that nests deeply enough overflows the parser's stack. */
  static getDerivedStateFromError() {
    return { failed: true };
  }

  override shouldComponentUpdate(next: { text: string }, state: { failed: boolean }): boolean {
    return next.text !== this.props.text || state.failed !== this.state.failed;
  }

  override render(): ReactNode {
    const { text } = this.props;
    if (this.state.failed || text.length > MAX_MARKDOWN_CHARS) return <Verbatim text={text} />;
    return (
      <div className="markdown">
        <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
          {text}
        </ReactMarkdown>
      </div>
    );
  }
}
