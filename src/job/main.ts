/** acpmux's program on a runner. Its stdin and stdout are the line to the session's gateway. */

import { messageOf } from "../protocol/errors.js";
import { planIn } from "../runner/bootstrap.js";
import { assertInContainer, INSIDE_FLAG, linkCopies, runInBubblewrap } from "./confinement.js";
import { serve } from "./serve.js";

const plan = planIn(process.argv);
try {
  if (plan.confinedBy === "container") {
    assertInContainer(plan);
    linkCopies(plan);
  }
  if (plan.confinedBy === "container" || process.argv.includes(INSIDE_FLAG)) serve(plan);
  else process.exit(await runInBubblewrap(plan));
} catch (error) {
  console.error(`Error: ${messageOf(error)}`);
  process.exit(1);
}
