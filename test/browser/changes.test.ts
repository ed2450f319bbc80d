import { expect, test } from "vitest";
import { openWorkshop, projectFile } from "../support/workshop.js";
import { openDashboard, openSession, seriousFaults } from "./support/browser.js";

async function reviewOf(shop, name) {
  const page = await openDashboard(shop);
  await openSession(page, shop, name);
  await page.getByRole("link", { name: "Changes" }).click();
  return page;
}

test("a line's comment goes to the worker, a failed check can be sent on, and Land lands", async () => {
  const files = {
    "sum.js": "const sum = (a, b) => a - b;\nexport { sum };\n",
    "old.md": "words\n".repeat(9),
    ...projectFile({ check: "test -f fixed || { echo 1 test failed; exit 1; }" }),
  };
  const shop = await openWorkshop({ files });
  await shop.worker(
    "api",
    "sed -i 's/a - b/a + b/' sum.js; git mv old.md new.md; printf '\\0' > logo.png; echo '<img src=x>' > package.json",
  );
  const page = await reviewOf(shop, "api");
  const list = page.getByRole("navigation", { name: "Files" });
  await expect
    .poll(() => list.textContent())
    .toMatch(/logo.png\s*added\s*binary\s*old.md → new.md\s*renamed.*package.json\s*added\s*runs code/s);
  expect(await page.locator(".line.added .hljs-keyword").innerText()).toBe("const");
  await page.getByLabel("Side by side").check();
  expect(await page.locator(".lines:has(.removed)").innerText()).toMatch(/a - b.*a \+ b/s);
  await page.getByRole("button", { name: "Comment on sum.js:1" }).click();
  await page.keyboard.type("Say what it adds.");
  expect(await seriousFaults(page)).toEqual([]);
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/changes.png` });
  await page.getByRole("button", { name: "Send 1 comment" }).click();
  const lastPrompt = async () => (await shop.events("api", "user_message")).at(-1).prompt[0].text;
  await expect.poll(lastPrompt).toContain("sum.js:1\n> const sum = (a, b) => a + b;\nSay what it adds.");

  await page.getByRole("button", { name: "Land", exact: true }).click();
  await page.getByRole("button", { name: "Send that to api" }).click();
  await expect.poll(lastPrompt).toContain("1 test failed");
  await shop.sh("api", "touch fixed");
  // Only the diff that the page shows is landed.
  await expect.poll(() => list.textContent()).toContain("fixed");
  await page.getByRole("button", { name: "Land", exact: true }).click();
  await page.getByRole("heading", { name: /Landed \d files on main/ }).waitFor();
  expect(shop.file("sum.js")).toContain("a + b");
});

test("a diff of 50,000 lines keeps the page small", async () => {
  const shop = await openWorkshop();
  await shop.worker("api", 'for f in $(seq 100 599); do seq 100 | sed "s/^/const f$f = /" > $f.js; done');
  const page = await reviewOf(shop, "api");
  await page.getByText("const f100 = 1", { exact: true }).waitFor();
  await page.getByRole("region", { name: "Diff" }).press("End");
  await page.getByText("const f599 = 100", { exact: true }).waitFor();
  expect(await page.locator("*").count()).toBeLessThan(2000);
});
