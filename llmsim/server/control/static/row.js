// Draw one row of the list.

import { element } from "./dom.js";

export const kindsOf = (brief) => [...new Set(brief.problems.map((problem) => problem.kind))];

export function drawRow(brief) {
  const { model, prompt, truth, reported } = brief;
  const sent = ending(reported.finish_reason, reported.completion_tokens);
  const facts = [brief.path, brief.status, truth.reason && `truth: ${ending(truth.reason, truth.tokens)}`, sent && `sent: ${sent}`];
  const state = brief.hold === null ? brief.ended === "open" && "open" : `held at ${brief.hold}`;
  return [
    element("span", { class: "ordinal" }, `#${brief.ordinal}`),
    element(
      "div",
      { class: "topic" },
      model && element("span", { class: "model" }, model),
      element("span", { class: "prompt" }, prompt || `${brief.method} ${brief.path}`),
    ),
    element("div", { class: "facts" }, facts.filter(Boolean).join(" · ")),
    element(
      "div",
      { class: "tags" },
      state && element("span", { class: "state" }, state),
      ...kindsOf(brief).map((kind) => element("span", { class: "kind" }, kind)),
    ),
  ];
}

const ending = (reason, tokens) => [reason, tokens].filter((part) => part !== null).join(", ");
