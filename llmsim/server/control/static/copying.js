// Put an exchange on the clipboard, as the server writes it.

import { $ } from "./dom.js";
import { call, prefixOf } from "./server.js";
import { failure } from "./status.js";

// `form` is curl or scenario. Returns what to tell the user.
export async function copy({ space, journal, ordinal }, form) {
  const query = form === "curl" ? { journal, base_url: location.origin + prefixOf(space) } : { journal };
  let text;
  failure("");
  try {
    ({ text } = await call(space, `journal/${ordinal}/${form}`, { query }));
  } catch (error) {
    failure(`Copy as ${form} failed: ${error.message}`);
    return "";
  }
  try {
    await navigator.clipboard.writeText(text);
    return `Copied as ${form}.`;
  } catch {
    // Only localhost and https have a clipboard, and a sidecar is often neither.
    const box = $("by-hand").querySelector("textarea");
    box.value = text;
    $("by-hand").showModal();
    box.select();
    return "";
  }
}
