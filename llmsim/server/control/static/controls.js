// The buttons that steer a space, and the state of its engine.

import { $, element, patch } from "./dom.js";
import { call } from "./server.js";
import { failure } from "./status.js";

let space = "";

// With no overview there is nothing to steer, and a call would start a deleted space again.
export function drawControls(name, overview) {
  space = name;
  const { paused, down, holds = {} } = overview ?? {};
  for (const button of $("controls").children) button.disabled = !overview;
  if (!overview) $("confirm").close();
  patch($("engine"), [paused && `Paused (${paused})`, down && `Down (${down})`].filter(Boolean).join(", "));
  const hadFocus = $("holds").contains(document.activeElement);
  const buttons = Object.keys(holds).sort().map((hold) => element("button", { "data-key": hold }, `Release ${hold} (${holds[hold]})`));
  patch($("holds"), ...buttons);
  if (hadFocus && !$("holds").contains(document.activeElement)) $("rows").focus();
}

async function act(title, route, body) {
  failure("");
  await call(space, route, { method: "POST", body, seconds: 10 }).catch((error) => failure(`${title} failed: ${error.message}`));
}

$("pause-abort").onclick = () => act("Pause", "pause", { mode: "abort" });
$("pause-keep").onclick = () => act("Pause", "pause", { mode: "keep" });
$("resume").onclick = () => act("Resume", "resume");
$("erase").onclick = () => act("Reset", "reset");
$("reset").onclick = () => {
  patch($("question"), space ? `Reset the space ${space}?` : "Reset the root space?");
  $("confirm").showModal();
};
$("holds").onclick = ({ target }) => {
  if (target.dataset.key) act("Release", `holds/${encodeURIComponent(target.dataset.key)}/release`);
};
