import type { RequestDetail } from "../../transcript/request-card.js";
import { WithCode } from "../parts.js";
import { Markdown } from "../text/markdown.js";
import { ToolDetailView } from "../text/tool-details.js";
import { Verbatim } from "../text/verbatim.js";

export function RequestDetailView({ detail }: { detail: RequestDetail }) {
  switch (detail.type) {
    case "title":
      return <h2>{detail.text}</h2>;
    case "plan":
      return <Markdown text={detail.text} />;
    case "folder":
      return <p className="muted folder">in {detail.text}</p>;
    case "url":
      return (
        <>
          <Verbatim text={detail.text} whole />
          {detail.href && (
            <a href={detail.href} target="_blank" rel="noreferrer noopener">
              Open that address in a new tab
            </a>
          )}
        </>
      );
    case "note":
      return (
        <p className="muted">
          <WithCode text={detail.text} />
        </p>
      );
    default:
      return <ToolDetailView detail={detail} whole />;
  }
}
