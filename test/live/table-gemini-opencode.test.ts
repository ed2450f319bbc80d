import { testColumns } from "./behaviours/index.js";

testColumns("gemini", "opencode");
