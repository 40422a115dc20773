// Draw the steps of a reply as bars.

import { element, number } from "./dom.js";

const SHORTEST = 0.1; // Seconds. A reply with no delays leaves in one write, so its bars go by frames instead.

export function drawTimeline(steps) {
  const last = steps.at(-1);
  const share = (time, frame) => (last.stop >= SHORTEST ? time / last.stop : frame / (last.first || 1));
  const rows = steps.map((step) => {
    const [left, right] = [share(step.start, step.first), share(step.stop, step.first + step.frames)];
    const bar = element("div", { class: "bar" });
    Object.assign(bar.style, { marginLeft: `${100 * left}%`, width: `${100 * (right - left)}%` });
    const when = element("span", { class: "when" }, span(step.start));
    return element("li", { "data-kind": step.kind }, when, element("span", {}, label(step)), element("div", { class: "track" }, bar));
  });
  return element("ol", { class: "timeline" }, ...rows);
}

function label({ kind, label, start, stop, frames }) {
  if (kind === "wait") return `${label} ${span(stop - start)}`;
  return frames > 1 && kind !== "skipped" ? `${label} × ${number(frames)}` : label;
}

const span = (seconds) => (seconds < 1 ? `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms` : `${seconds.toFixed(2)} s`);
