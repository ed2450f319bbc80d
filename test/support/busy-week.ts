import { expect } from "vitest";
import { DONE, openBacklog } from "./backlog.js";

/** A backlog with a ticket in each lasting state. `slow` works until `release`. */
export async function openBusyWeek() {
  const shop = await openBacklog({
    check: "! test -e bad.txt || { echo 'found bad.txt'; false; }",
    onNotice: { worker: DONE },
  });
  const { ticket } = shop;
  shop.hold();
  await shop.feed(
    [
      ticket("lexer"),
      ticket("slow", `${shop.held}; touch slow.txt; ${DONE}`),
      ticket("hopeless", `touch bad.txt; ${DONE}`),
      ticket("keys", "acpmux report --blocked '<b>No key</b>'"),
      ticket("deploy", undefined, "keys, lexer"),
      ticket("announce", undefined, "deploy"),
    ],
    { budget: { usd: 50 } },
  );
  await expect
    .poll(shop.states, { timeout: 90_000 })
    .toMatchObject({ lexer: "landed", slow: "working", hopeless: "blocked", keys: "blocked" });
  return shop;
}
