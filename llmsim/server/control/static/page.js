// Ask the server for news of one space, again and again, and hand it to the parts of the page.

import { drawControls } from "./controls.js";
import { clearDetail, refreshDetail, showDetail } from "./detail.js";
import { $, element, patch } from "./dom.js";
import { clearList, updateList } from "./list.js";
import { call, prefixOf, startingSpace } from "./server.js";
import { clock, live, locked, notice, stale } from "./status.js";

const INTERVAL = 400; // Milliseconds between an answer and the next question.
const PATIENCE = 4000;

let view; // One journal of one space. A late answer for an earlier view is ignored.
let server = null; // Its id.
let wake = () => {};

function open(space, reason = "Loading…") {
  view = { space, journal: null, since: 0, search: null };
  clearList(reason);
  clearDetail();
  drawControls(space, null);
}

async function refresh(own) {
  const { spaces } = await call("", "spaces");
  if (own !== view) return;
  const names = [...new Set([...spaces, own.space])].sort();
  patch($("space"), ...names.map((name) => element("option", { value: name, "data-key": name }, name || "(root)")));
  if ($("space").value !== own.space) $("space").value = own.space;

  const overview = await overviewOf(own, { since: own.since });
  const matches = overview && (await search(own));
  if (own !== view) return;
  live();
  if (!overview) {
    if (own.journal) notice(`The space ${own.space} was gone at ${clock(new Date())}, and its journal with it.`);
    open(own.space, `There is no space ${own.space}. It has been deleted, or nothing has used it yet.`);
  } else if (own.journal && own.journal !== overview.journal) {
    const what = overview.server === server ? "The space was reset" : "llmsim has restarted";
    notice(`${what}, so a new journal began. The page saw that at ${clock(new Date())}.`);
    open(own.space);
    await refresh(view);
  } else {
    [server, own.journal, own.since] = [overview.server, overview.journal, overview.now];
    drawControls(own.space, overview);
    updateList(overview, matches);
    refreshDetail();
  }
}

// Null if there is no such space.
async function overviewOf(own, query) {
  try {
    return await call(own.space, "overview", { query: { existing: true, ...query } });
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

// The server searches, since a row has only the start of its prompt. It is asked only about what is new.
async function search(own) {
  const text = $("search").value.trim();
  if (!text) return (own.search = null);
  if (own.search?.text !== text) own.search = { text, since: 0, matches: new Set() };
  const found = await overviewOf(own, { since: own.search.since, search: text });
  for (const { ordinal } of found?.exchanges ?? []) own.search.matches.add(ordinal);
  own.search.since = found?.now ?? 0;
  return own.search.matches;
}

$("rows").addEventListener("choose", ({ detail }) => showDetail(view.space, view.journal, detail));
$("space").onchange = () => {
  open($("space").value);
  history.replaceState(null, "", `${prefixOf(view.space)}/_llmsim/`);
  notice("");
  wake();
};
document.onkeydown = (event) => {
  if (event.key === "/" && !event.target.closest("input, dialog") && !(event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    $("search").select();
  } else if (event.target === $("search") ? event.key === "ArrowDown" : event.key === "Escape" && $("detail").contains(event.target)) {
    $("rows").focus();
  }
};
document.onvisibilitychange = () => wake(); // A tab in the background may get one turn a minute.

open(startingSpace);
for (;;) {
  const warning = setTimeout(stale, PATIENCE, "llmsim is not answering.");
  await refresh(view).catch((error) => (error.status === 401 ? locked(error.hadWrongToken) : stale(error.message)));
  clearTimeout(warning);
  await new Promise((resolve) => setTimeout((wake = resolve), INTERVAL));
}
