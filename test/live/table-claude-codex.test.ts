import { testColumns } from "./behaviours/index.js";

testColumns("claude", "codex");
