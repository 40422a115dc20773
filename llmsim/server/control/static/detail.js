// Keep the chosen exchange current.

import { copy } from "./copying.js";
import { $, element, patch } from "./dom.js";
import { drawExchange } from "./exchange.js";
import { briefOf } from "./list.js";
import { call } from "./server.js";

let chosen = null; // A late answer for an earlier one is ignored.

export function clearDetail() {
  chosen = null;
  patch($("detail"), element("p", { class: "hint" }, "Choose an exchange to see what was asked, what was generated and what was sent."));
}

export function showDetail(space, journal, ordinal) {
  if (chosen?.ordinal === ordinal) return;
  chosen = { space, journal, ordinal, pages: {}, exchange: null, isCurrent: false, isLoading: false, note: "", copied: "" };
  draw();
  refreshDetail();
}

// An exchange that has ended changes no more. One that the journal drops stays on the screen.
export async function refreshDetail() {
  const own = chosen;
  if (!own || own.isLoading) return;
  if (!briefOf(own.ordinal)) {
    own.note = "The journal has dropped this exchange to make room for newer ones.";
  } else if (!own.isCurrent || own.exchange.ended === "open") {
    const pages = Object.entries(own.pages).map((pair) => pair.join(":")).join();
    own.isLoading = own.isCurrent = true;
    try {
      own.exchange = await call(own.space, `journal/${own.ordinal}/detail`, { query: { journal: own.journal, pages } });
      own.note = "";
    } catch (error) {
      [own.note, own.isCurrent] = [`This exchange could not be loaded: ${error.message}`, false];
    }
    own.isLoading = false;
  }
  if (own === chosen) draw();
}

let drawn = [];

function draw() {
  const { ordinal, exchange, note, copied } = chosen;
  const state = [chosen, exchange, note, copied];
  if (state.every((part, at) => part === drawn[at])) return;
  if (chosen !== drawn[0]) $("detail").scrollTop = 0;
  drawn = state;
  const parts = exchange ? drawExchange(exchange, note, copied) : [element("p", { class: "hint" }, note || `Loading #${ordinal}…`)];
  patch($("detail"), element("article", { "data-key": ordinal }, ...parts));
}

$("detail").onclick = async ({ target }) => {
  const own = chosen;
  const { form, text, page } = target.dataset;
  if (form) {
    own.copied = "";
    draw();
    own.copied = await copy(own, form);
    if (own === chosen) draw();
  } else if (page && target.ariaDisabled !== "true") {
    [own.pages[text], own.isCurrent] = [page, false];
    target.closest("section").querySelector("pre").scrollTop = 0;
    refreshDetail();
  }
};
