import { examples, type Register } from "../cli.js";

export const webCommand: Register = (program, cli) => {
  program
    .command("web")
    .description("Open the dashboard, paired as you by a one-time link")
    .option("--no-open", "only print the link")
    .option("--no-pair", "for a browser that is paired already: no link, and no passphrase")
    .addHelpText("after", examples("acpmux web"))
    .action(async ({ open, pair }) => {
      const { webUrl, home } = await cli.persist("_acpmux/status", {});
      const invitation = pair ? await cli.persist("_acpmux/device/invite", {}) : undefined;
      const url = invitation?.link ?? webUrl;
      if (open && !cli.json) (await import("../browser.js")).openInBrowser(url, home);
      cli.result({ url, expiresAt: invitation?.expiresAt }, url);
      if (pair) cli.note("The link works once, for five minutes. Whoever opens it acts as you until you revoke them.");
    });
};
