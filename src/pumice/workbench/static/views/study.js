// What the views share whose analysis runs in the background.

import { blank, button, fill, h, latest } from "../dom.js";
import { ask, refresh, revision } from "../server.js";

/** Gives the function that brings `root` up to date: with what `draw` makes of the result, once there is one. */
export function studying(root, name, asked, draw) {
  let [again, drawn] = [false, null];
  function startAgain() {
    again = true;
    update();
  }
  const update = latest(async (isOutdated) => {
    const question = JSON.stringify([revision(), asked()]);
    if (question === drawn) return;
    drawn = null;
    root.inert = root.childElementCount > 0; // what it shows names the rows of an earlier table
    const found = await ask(name, { ...asked(), again }).catch((error) => ({ state: "failed", error: error.message }));
    again = false;
    if (isOutdated() || !root.isConnected) return;
    drawn = found.state === "done" ? question : null;
    const retry = button("Start again", startAgain, "primary");
    root.inert = found.state === "running" && root.childElementCount > 0;
    if (found.state === "done") fill(root, draw(found));
    else if (found.state !== "running") fill(root, found.error ? blank("That did not work", found.error) : blank("Cancelled", retry));
    else {
      if (!root.inert) fill(root, blank("Looking at the whole table…", h("progress")));
      refresh();
      setTimeout(update, 200);
    }
  });
  return update;
}
