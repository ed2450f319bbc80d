import { useSyncExternalStore } from "react";

export type Route = { page: "inbox" | "sessions" | "settings" } | { page: "session"; sessionId: string };

export function sessionLink(sessionId: string): string {
  return `#/session/${sessionId}`;
}

function subscribe(listener: () => void): () => void {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

export function useRoute(): Route {
  const [, page, ...rest] = useSyncExternalStore(subscribe, () => location.hash).split("/");
  if (page === "session") return { page, sessionId: rest.join("/") };
  return { page: page === "sessions" || page === "settings" ? page : "inbox" };
}
