// Draw one exchange. The server has found its problems and masked its credentials.

import { element, number } from "./dom.js";
import { drawTimeline } from "./timeline.js";

export function drawExchange(exchange, note, copied) {
  const { problems, choices } = exchange;
  const verdict = exchange.ended === "open" ? "No problems so far. The reply is still open." : "No problems.";
  return [
    element("h2", { "data-key": "title" }, exchange.title),
    problems.length
      ? element("ul", { "data-key": "problems", class: "problems" }, ...problems.map(drawProblem))
      : element("p", { "data-key": "verdict", class: "verdict" }, verdict),
    note && element("p", { "data-key": "note", class: "note", role: "status" }, note),
    element(
      "p",
      { "data-key": "copy", class: "buttons" },
      element("button", { "data-form": "curl" }, "Copy as curl"),
      element("button", { "data-form": "scenario" }, "Copy as scenario"),
      element("span", { class: "hint", role: "status" }, copied),
    ),
    drawFacts(choices.length === 1 ? [...choices[0].facts, ...exchange.facts] : exchange.facts),
    element("section", { "data-key": "timeline" }, element("h3", {}, "Timeline"), drawTimeline(exchange.timeline)),
    ...(choices.length === 1 ? choices[0].texts.map(drawText) : choices.map(drawChoice)),
    ...exchange.texts.map(drawText),
  ];
}

const drawProblem = ({ kind, message }) => element("li", {}, `${message} `, element("span", { class: "kind" }, kind));

function drawFacts(facts) {
  const pairs = facts.map(([name, fact]) => element("div", { "data-key": name }, element("dt", {}, name), element("dd", {}, fact)));
  return element("dl", { "data-key": "facts" }, ...pairs);
}

function drawChoice({ facts, texts }, index) {
  const heading = element("h3", {}, `Choice ${index}`);
  return element("div", { "data-key": `choice ${index}`, class: "choice" }, heading, drawFacts(facts), ...texts.map(drawText));
}

function drawText({ key, title, text, page, pages }) {
  // A button that is truly disabled would lose the focus.
  const turn = (label, to) => element("button", { "data-text": key, "data-page": to, "aria-disabled": to === page }, label);
  const pager = element(
    "p",
    { class: "buttons" },
    turn("First", 1),
    turn("Previous", Math.max(page - 1, 1)),
    turn("Next", Math.min(page + 1, pages)),
    turn("Last", pages),
    element("span", { class: "hint" }, `Page ${number(page)} of ${number(pages)}`),
  );
  return element("section", { "data-key": key }, element("h3", {}, title), element("pre", {}, text || "(nothing)"), pages > 1 && pager);
}
