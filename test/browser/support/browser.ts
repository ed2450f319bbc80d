import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { type Browser, chromium } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { findProgram } from "../../../src/system/programs.js";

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

export const ALLOW = "Control+Enter";
export const DENY = "Control+Backspace";

/** Presses a key once the card that has the focus can take it. */
export async function press(page, key) {
  await page.locator(".card:focus-within .card-body[aria-disabled=false]").waitFor();
  await page.keyboard.press(key);
}

export async function seriousFaults(page) {
  await page.evaluate(AXE);
  const { violations } = await page.evaluate("axe.run()");
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html.slice(0, 120)).join(" ")}`);
}

export const PHONE = { viewport: { width: 390, height: 800 }, hasTouch: true };

/** Fails on what axe finds serious, and on anything that is wider than the window. */
export async function expectUsable(page, name) {
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${page.viewportSize().width}.png` });
  expect(await seriousFaults(page), name).toEqual([]);
  const overflows = (all) => all.some((one) => one.scrollWidth > one.clientWidth);
  expect(await page.locator("html, main, dialog").evaluateAll(overflows), name).toBe(false);
}
