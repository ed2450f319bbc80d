import { createRoot } from "react-dom/client";
import { App } from "./app.js";
import { daemon } from "./daemon.js";
import { takePairingCode } from "./pairing.js";
import { applyTheme } from "./preferences.js";

applyTheme();
void daemon.open(takePairingCode());
// A link that is pasted into an open tab changes only the fragment.
addEventListener("hashchange", () => {
  const code = takePairingCode();
  if (code) void daemon.open(code);
});

const root = document.getElementById("root");
if (root) createRoot(root).render(<App />);
