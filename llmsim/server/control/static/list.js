// The list of exchanges. It is one stop for the Tab key, so no row that comes or goes can take the focus along.

import { $, element, number, patch } from "./dom.js";
import { drawRow, kindsOf } from "./row.js";

const ANY = "*";
const list = $("rows");
const rows = new Map(); // By ordinal, oldest first. Each has its `brief` and the `kinds` of its problems.
let chosen = null;
let found = null; // The ordinals that a search has found.
let dropped = 0;
let whenEmpty = "";

export const briefOf = (ordinal) => rows.get(ordinal)?.brief;

export function clearList(reason) {
  rows.clear();
  list.replaceChildren();
  list.removeAttribute("aria-activedescendant");
  [chosen, found, dropped, whenEmpty] = [null, null, 0, reason];
  drawStrays([]);
  filter();
}

// `matches` is null if there is no search.
export function updateList(overview, matches) {
  [found, dropped, whenEmpty] = [matches, overview.dropped, "No requests in this space yet."];
  keepingScroll(() => {
    for (const [ordinal, row] of rows) {
      if (ordinal > dropped) break;
      row.remove();
      rows.delete(ordinal);
      found?.delete(ordinal);
    }
    overview.exchanges.forEach(take);
    drawStrays(overview.strays);
    filter();
  });
}

function take(brief) {
  if (!rows.has(brief.ordinal)) {
    const row = element("li", { id: `row-${brief.ordinal}`, role: "option" });
    rows.set(brief.ordinal, row);
    list.prepend(row);
  }
  const row = Object.assign(rows.get(brief.ordinal), { brief, kinds: kindsOf(brief) });
  row.classList.toggle("flagged", row.kinds.length > 0);
  patch(row, ...drawRow(brief));
}

// At its top the list follows new rows. Anywhere else, what is in view stays in its place.
function keepingScroll(change) {
  const { top } = list.getBoundingClientRect();
  const anchor = list.scrollTop > 0 && shown().find((row) => row.getBoundingClientRect().bottom > top);
  const before = anchor && anchor.getBoundingClientRect().top;
  change();
  if (anchor?.isConnected && !anchor.hidden) list.scrollTop += anchor.getBoundingClientRect().top - before;
}

const shown = () => [...list.children].filter((row) => !row.hidden);

function filter() {
  const wanted = $("kind").value;
  const counts = new Map(wanted && wanted !== ANY ? [[wanted, 0]] : []);
  let [flagged, visible] = [0, 0];
  for (const [ordinal, row] of rows) {
    const isFound = found === null || found.has(ordinal);
    const hidden = !isFound || (wanted === ANY ? !row.kinds.length : wanted !== "" && !row.kinds.includes(wanted));
    if (row.hidden !== hidden) row.hidden = hidden;
    for (const kind of row.kinds) counts.set(kind, (counts.get(kind) ?? 0) + isFound);
    flagged += isFound && row.kinds.length > 0;
    visible += !hidden;
  }
  const option = (value, label) => element("option", { value, "data-key": value }, label);
  const kinds = [...counts.keys()].sort().map((kind) => option(kind, `${kind} (${number(counts.get(kind))})`));
  patch($("kind"), option("", "All exchanges"), option(ANY, `Any problem (${number(flagged)})`), ...kinds);
  const kept = `${visible < rows.size ? `${number(visible)} of ` : ""}${number(rows.size)} kept`;
  patch($("count"), dropped ? `${kept}, ${number(dropped)} dropped` : kept);
  $("empty").hidden = visible > 0;
  patch($("empty"), rows.size ? "No exchange matches the search and the filter." : whenEmpty);
}

function drawStrays(notes) {
  $("strays").hidden = !notes.length;
  patch($("strays").lastChild, ...[...new Set(notes.toReversed())].map((note) => element("li", {}, note)));
}

function choose(row) {
  chosen?.removeAttribute("aria-selected");
  chosen = row;
  row.setAttribute("aria-selected", "true");
  list.setAttribute("aria-activedescendant", row.id);
  list.dispatchEvent(new CustomEvent("choose", { detail: row.brief.ordinal }));
}

$("kind").onchange = filter;
list.onclick = ({ target }) => {
  if (target !== list) choose(target.closest("li"));
};
list.onkeydown = (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Enter") $("detail").focus();
  const move = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, Home: -Infinity, End: Infinity }[event.key];
  const visible = shown();
  if (!move || !visible.length) return;
  event.preventDefault();
  const row = visible[Math.max(0, Math.min(visible.indexOf(chosen) + move, visible.length - 1))];
  choose(row);
  row.scrollIntoView({ block: "nearest" });
};
