import { useSyncExternalStore } from "react";

export type Route =
  { page: "inbox" | "sessions" | "settings" } | { page: "session"; sessionId: string; view: URLSearchParams };

export function sessionLink(sessionId: string, view?: "board" | "transcript" | "changes" | "evidence"): string {
  return `#/session/${sessionId}${view ? `?${view}` : ""}`;
}

function subscribe(listener: () => void): () => void {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

export function useRoute(): Route {
  const [path = "", view] = useSyncExternalStore(subscribe, () => location.hash).split("?");
  const [, page, ...rest] = path.split("/");
  if (page === "session") return { page, sessionId: rest.join("/"), view: new URLSearchParams(view) };
  return { page: page === "sessions" || page === "settings" ? page : "inbox" };
}
