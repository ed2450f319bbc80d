import { EventEmitter, once } from "node:events";
import { serve } from "../../support/loopback.js";

/**
 * A server by which a script in a job tells the test how far it has come. A job reaches it only over its line, and only
 * if `host` is granted. `heard` has what was said, in order.
 */
export async function openWitness() {
  const heard = [];
  const held = new Map();
  const news = new EventEmitter().setMaxListeners(0);
  const { host, url } = await serve((request, response) => {
    const [, verb, word] = request.url.split("/");
    heard.push(word);
    if (verb === "wait") held.set(word, response);
    else response.end();
    news.emit("word");
  });
  const call = (verb) => (word) => `curl -sf --noproxy '*' ${url}/${verb}/${word}`;
  return {
    host,
    heard,
    say: call("say"),
    /** A command that says the word, and then waits for `release`. It prints what that is given. */
    wait: call("wait"),
    release: (word, text = "") => held.get(word).end(text),
    async hears(word, times = 1) {
      while (heard.filter((each) => each === word).length < times) await once(news, "word");
    },
  };
}
