import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { type Browser, chromium } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { findProgram } from "../../../src/system/programs.js";
import { letPass } from "../../support/real-time.mjs";

const NAMES = [process.env.CHROMIUM, "chromium", "chromium-browser", "google-chrome"].filter(Boolean);
const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

let browser: Promise<Browser>;
afterAll(async () => (await browser)?.close());

/** A page in a fresh profile. The test fails if the page throws, breaks its policy, or asks another origin for anything. */
export async function newPage(options = {}) {
  const executablePath = NAMES.map((name) => findProgram(name, process.env, "/")).find(Boolean);
  if (!executablePath) throw new Error("Install Chromium, or name it in CHROMIUM.");
  browser ??= chromium.launch({ executablePath, args: ["--disable-quic"] });
  const context = await (await browser).newContext({ viewport: { width: 1280, height: 800 }, ...options });
  context.setDefaultTimeout(20_000);
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (message) => /Content.Security.Policy|Trusted/i.test(message.text()) && faults.push(message.text()),
  );
  page.on("request", (request) => /^(http:\/\/127\.0\.0\.1:|data:)/.test(request.url()) || faults.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return page;
}

/** Opens the link that `acpmux web` prints. */
export async function openDashboard(rig, options = {}) {
  const page = await newPage(options);
  await page.goto((await rig.cli(["web", "--no-open"], { person: true })).stdout.trim());
  await page.getByRole("heading", { name: "Inbox" }).waitFor();
  return page;
}

export async function openSession(page, rig, name) {
  await page.goto(new URL(`#/session/${(await rig.row(name)).sessionId}`, page.url()).href);
  await page.getByRole("heading", { name, exact: true, level: 1 }).waitFor();
}

export function card(page, label) {
  return page.getByRole("article", { name: label, exact: true });
}

/** How long a card must be in view before a key allows it. */
export const STEADY_MS = 600;
export const ALLOW = "Control+Enter";
export const DENY = "Control+Backspace";

/** Presses a key once the card that has the focus has stood still. */
export async function press(page, key) {
  await page.locator(".card:focus-within .card-body[aria-disabled=false]").waitFor();
  if (key === ALLOW) await letPass(STEADY_MS);
  await page.keyboard.press(key, { delay: 130 });
}

export async function seriousFaults(page) {
  await page.evaluate(AXE);
  const { violations } = await page.evaluate("axe.run()");
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html.slice(0, 120)).join(" ")}`);
}
