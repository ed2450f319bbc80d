import { expect, test } from "vitest";
import { commit } from "../support/git.js";
import { openWorkshop, projectFile } from "../support/workshop.js";
import { expectUsable, openDashboard, openSession, PHONE, seriousFaults } from "./support/browser.js";

async function reviewOf(shop, name, device = {}) {
  const page = await openDashboard(shop, device);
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

  await page.getByRole("button", { name: "Land on main", exact: true }).click();
  await page.getByRole("button", { name: "Send that to api" }).click();
  await expect.poll(lastPrompt).toContain("1 test failed");
  await shop.sh("api", "touch fixed");
  // Only the diff that the page shows is landed.
  await expect.poll(() => list.textContent()).toContain("fixed");
  await page.getByRole("button", { name: "Land on main", exact: true }).click();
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

test.each([{}, PHONE])(
  "files fold, comments follow their code or are outdated, and Land warns of them",
  async (device) => {
    const [from, to] = ["old", "new"].map((age) => `packages/a-long-folder/and-another/the-${age}-name-of-it.md`);
    const shop = await openWorkshop({ files: { [from]: "words\n".repeat(9) } });
    await shop.worker("api", `git mv ${from} ${to}; printf 'keep\\nchange\\nempty\\n' > a.txt; seq 400 > z.txt`);
    const page = await reviewOf(shop, "api", device);
    const diff = page.getByRole("region", { name: "Diff" });
    const name = diff.getByText(`${from} → ${to}`);
    expect(await name.evaluate((label) => label.scrollWidth <= label.clientWidth)).toBe(true);
    for (const [line, words] of ["Follow me.", "Lose me.", ""].entries()) {
      await page.getByRole("button", { name: `Comment on a.txt:${line + 1}` }).click();
      await page.keyboard.type(words);
    }
    await page.getByRole("button", { name: "Fold all" }).click();
    await diff.getByText("keep").waitFor({ state: "detached" });
    if (device === PHONE) await page.getByRole("button", { name: "List 3 files" }).click();
    await expectUsable(page, "files");
    await page.getByRole("navigation", { name: "Files" }).getByRole("button", { name: "a.txt" }).click();
    await diff.getByText("keep").waitFor();

    await page.getByLabel("Prompt for api").click();
    await shop.sh("api", "printf 'top\\nkeep\\nchanged\\nempty\\n' > a.txt");
    await page.getByText("outdated").waitFor();
    await page.keyboard.type("typed here");
    expect(await page.getByLabel("Prompt for api").inputValue()).toBe("typed here");
    expect(await diff.getByLabel("Your comment on a.txt:2").inputValue()).toBe("Follow me.");
    await expectUsable(page, "comments");
    await page.locator(".outdated").getByRole("button", { name: "Discard" }).click();
    await page.getByRole("button", { name: "Land on main" }).click();
    await page.getByText("You have 1 comment that api has not been sent").waitFor();
    await page.getByRole("button", { name: "Yes, land on main" }).click();
    await expect.poll(() => shop.file("a.txt")).toContain("changed");
  },
);

test("the word of a conflict goes once it is mended, and a session without a worktree has changes too", async () => {
  const shop = await openWorkshop();
  await shop.worker("api", "echo mine > README.md");
  commit(shop.project, { "README.md": "theirs\n" });
  const page = await reviewOf(shop, "api");
  await page.getByRole("button", { name: "Land on main" }).click();
  await page.getByRole("alert").getByText("conflicts with main").waitFor();
  shop.git("reset", "-q", "--hard", "HEAD^");
  await shop.cli(["ls"]);
  await page.getByRole("alert").waitFor({ state: "detached" });

  await shop.worker("here", "echo new > new.txt", { policy: "approve-all" });
  await openSession(page, shop, "here");
  await page.getByRole("link", { name: "Changes" }).click();
  await page.getByRole("region", { name: "Diff" }).getByText("new.txt").waitFor();
  expect(shop.git("status", "--porcelain")).toBe("?? new.txt");
});
