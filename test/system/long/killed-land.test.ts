import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { commit } from "../../support/git.js";
import { openWorkshop, projectFile } from "../../support/workshop.js";

describe("a land", () => {
  test.each(["merge-tree", "reset --quiet", "ls-tree", "--no-overwrite-ignore", "worktree remove", "branch -D"])(
    "is finished once by the next daemon after a kill at git %s",
    async (step) => {
      const shop = await openWorkshop({ files: projectFile({ check: "test -f a" }) });
      const trigger = join(shop.root, "kill");
      const wrapper = `#!/bin/sh\ncase "$*" in *"${step}"*) [ -f ${trigger} ] && mv ${trigger} ${trigger}ed && kill -9 $(cat ${trigger}ed);; esac\nPATH=${shop.env.PATH} exec git "$@"`;
      writeFileSync(join(shop.folder("tools"), "git"), wrapper, { mode: 0o755 });
      await shop.worker("api", "touch a", {
        worktree: true,
        env: { ...shop.env, PATH: `${shop.folder("tools")}:${shop.env.PATH}` },
      });
      commit(shop.project, { b: "" });
      await shop.rowWhen("api", ({ changes }) => changes.files);
      writeFileSync(trigger, `${shop.process.pid}`);
      const landed = await shop.cli(["land", "api", "--squash", "--json"]);
      expect(existsSync(`${trigger}ed`)).toBe(true);
      expect(JSON.parse(landed.stdout)).toMatchObject({
        commit: shop.git("rev-parse", "HEAD"),
        files: 1,
        check: "test -f a",
      });
      expect([
        shop.git("rev-list", "--count", "HEAD"),
        shop.git("status", "--porcelain"),
        await shop.leftovers(),
      ]).toEqual(["3", "", []]);
      expect(await shop.events("api", "landed")).toHaveLength(1);
    },
  );
});
