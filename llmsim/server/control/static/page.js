// The list of exchanges, kept current, and the controls.

import { drawExchange, element, ending } from "./exchange.js";

const INTERVAL = 400;
const $ = (id) => document.getElementById(id);
const [, root, startingSpace] = location.pathname.match(/^(.*?)(?:\/s\/([^/]+))?\/_llmsim\/$/);
const prefixOf = (name) => (name ? `${root}/s/${encodeURIComponent(name)}` : root);

let view; // All that belongs to one space. A late answer for an earlier view is ignored.

function open(space) {
  view = { space, since: 0, rows: new Map(), chosen: null };
  history.replaceState(null, "", `${prefixOf(space)}/_llmsim/`);
  $("rows").replaceChildren();
  showDetail(view);
}

async function call(space, method, route, body) {
  const headers = { "x-llmsim-token": sessionStorage.getItem("llmsim-token") ?? "" };
  const response = await fetch(`${prefixOf(space)}/_llmsim/${route}`, { method, headers, body }).catch(() => {
    throw new Error("llmsim does not answer. Trying again.");
  });
  const answer = await response.json();
  if (response.status === 401 && $("login").hidden) {
    $("login").hidden = false;
    $("token").focus();
  }
  if (!response.ok) throw new Error(answer.error);
  $("login").hidden = true;
  return answer;
}

function complain(error) {
  $("problem").hidden = !error;
  setText($("problem"), error?.message ?? "");
}

// Screen readers announce every change, and a replaced element loses the focus: so touch only what differs.
function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function setChildren(node, items, make) {
  const key = JSON.stringify(items);
  if (node.dataset.key !== key) node.replaceChildren(...items.map(make));
  node.dataset.key = key;
}

async function refresh(own) {
  const { spaces } = await call("", "GET", "spaces");
  if (own !== view) return;
  const listed = spaces.includes(own.space) ? spaces : [...spaces, own.space];
  setChildren($("space"), listed, (name) => new Option(name || "(root)", name, false, name === own.space));
  const overview = await call(own.space, "GET", `overview?since=${own.since}`);
  if (own !== view) return;
  own.since = overview.now;
  for (const [started, row] of own.rows) {
    if (overview.oldest === null || row.brief.ordinal <= overview.dropped || row.brief.started < overview.oldest) {
      row.remove();
      own.rows.delete(started);
    }
  }
  let stale = own.chosen !== null && !own.chosen.isConnected;
  for (const brief of overview.exchanges) stale = drawRow(own, brief) || stale;
  if (!own.chosen?.isConnected) own.chosen = null;
  drawState(own, overview);
  if (stale) await showDetail(own);
}

function drawState(own, { paused, down, holds, dropped }) {
  $("empty").hidden = own.rows.size > 0;
  const facts = [`${own.rows.size} kept`, dropped && `${dropped} dropped`, paused && `paused (${paused})`];
  if (down) facts.push(`down (${down})`);
  setText($("state"), facts.filter(Boolean).join(", "));
  setChildren($("holds"), Object.entries(holds), ([name, count]) => {
    const button = element("button", "", `Release ${name} (${count})`);
    button.onclick = () => act(`holds/${encodeURIComponent(name)}/release`);
    return button;
  });
}

// Returns whether the chosen exchange has changed.
function drawRow(own, brief) {
  const key = `${brief.ordinal} ${brief.started}`;
  let row = own.rows.get(key);
  if (!row) {
    row = element("tr", "", element("td", "", element("button", "", brief.ordinal)));
    row.onclick = () => choose(row);
    own.rows.set(key, row);
    $("rows").prepend(row);
  } else if (JSON.stringify(row.brief) === JSON.stringify(brief)) {
    return false;
  }
  row.brief = brief;
  const kinds = [...new Set(brief.problems.map((problem) => problem.kind))];
  row.classList.toggle("flagged", kinds.length > 0);
  while (row.cells.length > 1) row.lastChild.remove();
  const { truth, reported } = brief;
  row.append(
    element("td", "", brief.path, element("div", "flags", kinds.join(", "))),
    element("td", "", brief.status ?? ""),
    element("td", "", truth.reason ? ending(truth.reason, truth.tokens) : ""),
    element("td", "", ending(reported.finish_reason, reported.completion_tokens)),
    element("td", "", brief.ended),
  );
  return row === own.chosen;
}

function choose(row) {
  view.chosen?.removeAttribute("aria-current");
  view.chosen = row;
  row.setAttribute("aria-current", "true");
  row.querySelector("button").focus();
  showDetail(view).catch(complain);
}

async function showDetail(own) {
  const row = own.chosen;
  const drawn = row
    ? drawExchange(await call(own.space, "GET", `journal/${row.brief.ordinal}`))
    : [element("p", "hint", "Choose an exchange to see its request, its frames and the bytes sent.")];
  if (own === view && row === own.chosen) $("detail").replaceChildren(...drawn);
}

const act = (route, body) => call(view.space, "POST", route, body && JSON.stringify(body)).catch(complain);

$("pause-abort").onclick = () => act("pause", { mode: "abort" });
$("pause-keep").onclick = () => act("pause", { mode: "keep" });
$("resume").onclick = () => act("resume");
$("reset").onclick = () => act("reset");
$("space").onchange = () => open($("space").value);
$("flagged").onchange = () => $("list").classList.toggle("only-flagged", $("flagged").checked);
$("login").onsubmit = (event) => {
  event.preventDefault();
  // A header holds bytes, and the server reads them as UTF-8.
  sessionStorage.setItem("llmsim-token", String.fromCharCode(...new TextEncoder().encode($("token").value)));
};
$("rows").onkeydown = (event) => {
  if (event.key === "Tab" && !event.shiftKey && view.chosen) {
    event.preventDefault(); // Past up to a thousand rows.
    $("detail").focus();
    return;
  }
  const visible = [...$("rows").rows].filter((row) => row.offsetParent);
  const at = visible.indexOf(event.target.closest("tr"));
  const next = visible[{ ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: visible.length - 1 }[event.key]];
  if (next) {
    event.preventDefault();
    choose(next);
  }
};

open(decodeURIComponent(startingSpace ?? ""));
for (;;) {
  await refresh(view).then(() => complain(null), complain);
  await new Promise((resolve) => setTimeout(resolve, INTERVAL));
}
