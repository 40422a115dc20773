// Call the control routes. A failure is an Error with a sentence for the user, and a `status` if llmsim refused.

const [, root, spaceInUrl] = location.pathname.match(/^(.*?)(?:\/s\/([^/]+))?\/_llmsim\/$/);
const TOKEN = "llmsim-token";

export const startingSpace = decodeURIComponent(spaceInUrl ?? "");
export const prefixOf = (space) => (space ? `${root}/s/${encodeURIComponent(space)}` : root);

// A header holds bytes, and the server reads them as UTF-8.
export const setToken = (token) => sessionStorage.setItem(TOKEN, String.fromCharCode(...new TextEncoder().encode(token)));

export async function call(space, route, { method = "GET", query = {}, body, seconds = 60 } = {}) {
  const token = sessionStorage.getItem(TOKEN) ?? "";
  let response, text;
  try {
    response = await fetch(`${prefixOf(space)}/_llmsim/${route}?${new URLSearchParams(query)}`, {
      method,
      headers: { "x-llmsim-token": token },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(1000 * seconds),
    });
    text = await response.text();
  } catch (error) {
    throw new Error(error.name === "TimeoutError" ? `llmsim did not answer in ${seconds} seconds.` : "llmsim cannot be reached.");
  }
  const answer = parsed(text);
  if (response.ok && answer) return answer;
  if (typeof answer?.error !== "string") {
    throw new Error(`The answer, with status ${response.status}, did not come from llmsim. A proxy in front of it may have failed.`);
  }
  const hadWrongToken = response.status === 401 && token !== "";
  if (hadWrongToken && token === sessionStorage.getItem(TOKEN)) sessionStorage.removeItem(TOKEN);
  throw Object.assign(new Error(answer.error.replace(/\.?$/, ".")), { status: response.status, hadWrongToken });
}

// A whole number that JavaScript would round keeps its digits, as text.
function parsed(text) {
  const exact = (key, value, context) => (Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value);
  try {
    return JSON.parse(text, /\d{16}[,}]/.test(text) ? exact : undefined);
  } catch {
    return null;
  }
}
