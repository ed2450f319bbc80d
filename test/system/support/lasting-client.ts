import { onTestFinished } from "vitest";
import { connect } from "../../../src/client/connect.js";
import { PERSON_KEY } from "../../support/daemon.js";
import { letPass } from "../../support/real-time.mjs";

/** The person's client for a chaos run. It starts no daemon, and `call` waits for the test's next one however long that takes. */
export async function connectLasting({ env }) {
  const client = await connect({ env, personKey: PERSON_KEY, start: false });
  onTestFinished(() => client.close());
  const call = async (method, params) => {
    for (; ; await letPass(100)) {
      try {
        return await client.persist(() => client.call(method, params));
      } catch (error) {
        if (error.reason !== "daemon.unavailable") throw error;
      }
    }
  };
  return { client, call };
}
