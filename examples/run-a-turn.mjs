// Starts a session in this folder with your default harness, streams its reply, and denies whatever it asks.
//   node examples/run-a-turn.mjs "Explain this repository"
import { connect, replyText } from "acpmux";

const client = await connect();
const prompt = process.argv[2] ?? "Say hello.";
const { sessionId, name } = await client.call("_acpmux/start", { cwd: process.cwd(), policy: "approve-reads", prompt });

client.watch({ sessionId }, ({ prompts }) => {
  for (const { sessionId, permissionId } of prompts) {
    // With neither an option nor answers, this denies.
    client.call("_acpmux/permission_respond", { sessionId, permissionId }).catch(console.error);
  }
});

client.follow(sessionId, 0, (event) => {
  process.stdout.write(replyText(event) ?? "");
  if (event.kind !== "turn_result") return;
  console.log(`\n${name}: ${event.outcome}`);
  client.close();
});
