// Say how far the page can be trusted: whether it is live, locked or stale, and what has just happened.

import { $, patch } from "./dom.js";
import { setToken } from "./server.js";

let lastAnswer = null;

function setState(state, warning) {
  document.body.dataset.state = state;
  $("login").hidden = state !== "locked";
  $("warning").hidden = !warning;
  patch($("warning"), warning);
}

export function live() {
  const { state } = document.body.dataset;
  if (state === "stale" && lastAnswer) notice(`Reconnected at ${clock(new Date())}.`);
  lastAnswer = new Date();
  setState("live");
  if (state === "locked") $("rows").focus();
}

export function stale(cause) {
  if (document.body.dataset.state !== "stale") notice("");
  setState("stale", `${cause} ${lastAnswer ? `What you see is from ${clock(lastAnswer)}, and may be out of date. ` : ""}Trying again.`);
}

export function locked(hadWrongToken) {
  if (hadWrongToken) patch($("refusal"), "The server refused that token.");
  if (document.body.dataset.state === "locked") return;
  setState("locked");
  $("token").focus();
}

export const clock = (date) => date.toLocaleTimeString();

// These two stay until they are dismissed or replaced.
export const notice = (text) => show($("notice"), text);
export const failure = (text) => show($("failure"), text);

function show(banner, text) {
  banner.hidden = !text;
  patch(banner.firstChild, text);
}

for (const banner of [$("notice"), $("failure")]) {
  banner.lastChild.onclick = () => {
    show(banner, "");
    $("rows").focus();
  };
}

$("login").onsubmit = (event) => {
  event.preventDefault();
  setToken($("token").value);
  $("token").value = "";
  patch($("refusal"));
  $("token").focus();
};
