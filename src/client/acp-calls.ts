/** The few of ACP's methods that the front ends need, so that they do not name them. */

import type { Greeting } from "../protocol/methods/acp.js";
import type { Client } from "./client.js";

/** Cancels the prompt that `promptId` names, else the running turn. */
export async function cancelTurn(caller: Pick<Client, "call">, sessionId: string, promptId?: string): Promise<void> {
  await caller.call("session/cancel", { sessionId, _meta: { acpmux: { promptId } } });
}

/** The daemon's greeting as of now. `Client.greeting` has the one from when the connection was made. */
export async function currentGreeting(client: Client): Promise<Greeting> {
  return (await client.call("initialize", {}))._meta.acpmux;
}
