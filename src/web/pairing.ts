import { Client, type Dial } from "../client/client.js";

/** Not a cookie, which every other port of localhost would be sent. */
const KEY_ITEM = "acpmux.key";
const RETRY_MS = [100, 250, 500, 1000];
const SLOW_RETRY_MS = 2000;

/** Takes the code out of the address, so that it is not left in the history. */
export function takePairingCode(): string | undefined {
  const code = /^#pair=(.+)$/.exec(location.hash)?.[1];
  if (code) history.replaceState(null, "", "#/");
  return code;
}

export function pairedClient(onUnreachable: () => void): Client {
  return new Client(dialPatiently(onUnreachable), { personKey: localStorage.getItem(KEY_ITEM) ?? undefined });
}

export async function pair(code: string, onUnreachable: () => void): Promise<void> {
  const client = pairedClient(onUnreachable);
  try {
    localStorage.setItem(KEY_ITEM, (await client.call("_acpmux/device/pair", { code, name: browserName() })).key);
  } finally {
    client.close();
  }
}

function dialPatiently(onUnreachable: () => void): Dial {
  return async (listener) => {
    for (let attempt = 0; ; attempt++) {
      const socket = new WebSocket(new URL("socket", location.href.replace(/^http/, "ws")));
      const opened = await new Promise((resolve) => {
        socket.onopen = () => resolve(true);
        socket.onclose = () => resolve(false);
      });
      if (opened) {
        socket.onmessage = ({ data }) => listener.message(data);
        socket.onclose = listener.closed;
        return { send: (text) => socket.send(text), close: () => socket.close() };
      }
      onUnreachable();
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS[attempt] ?? SLOW_RETRY_MS));
    }
  };
}

/** Only a label for the list of devices. Each browser also names those after it in these lists. */
function browserName(): string {
  const first = (names: string[]) => names.find((name) => navigator.userAgent.includes(name));
  const browser = first(["Edg", "Firefox", "Chrome", "Safari"])?.replace("Edg", "Edge") ?? "A browser";
  const system = first(["iPhone", "iPad", "Android", "Windows", "Mac", "Linux"]);
  return system ? `${browser} on ${system}` : browser;
}
