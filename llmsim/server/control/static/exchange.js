// Draw one exchange. Whatever came from a request or a scenario enters the page as a text node.

const SHORTEST_WAIT = 0.1; // Seconds between frames that get a row of their own.
const MOST_ROWS = 200;
const MOST_CHARACTERS = 100_000;
const CREDENTIAL = /auth|key|token|secret|cookie|password/i;

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export const ending = (reason, tokens) => [reason ?? "none", tokens].filter((part) => part !== null).join(", ");

export function drawExchange(exchange) {
  const { request, truth, reported } = exchange;
  const facts = {
    Rule: exchange.rule ?? (exchange.unmatched ? "none matched" : "none: the request was refused"),
    Truth: truth.reason ? `${ending(truth.reason, truth.tokens)} tokens, ${truth.reasoning_tokens} of reasoning` : "nothing was generated",
    Reported: ending(reported.finish_reason, reported.completion_tokens),
    Ended: exchange.ended,
    Connection: `${exchange.connection}, HTTP/${exchange.http_version}${exchange.tls ? ", TLS" : ""}${exchange.reused ? ", reused" : ""}`,
    Unfired: exchange.unfired.join("; "),
  };
  const headers = Object.entries(request.headers).map(([name, value]) => `${name}: ${CREDENTIAL.test(name) ? "***" : value}`);
  const body = typeof request.body === "string" ? request.body : JSON.stringify(request.body, null, 2);
  const calls = truth.tool_calls.map((call) => `${call.name} ${call.arguments}`).join("\n");
  const generated = truth.shortened ? "generated (may be shortened)" : "generated";
  const sent = exchange.decoded ? "Binary frames sent, decoded" : "Bytes sent";
  return [
    element("h2", "", `#${exchange.ordinal} ${request.method} ${request.path}`),
    ...exchange.problems.map(({ kind, message }) => element("p", "flags", `${kind}: ${message}`)),
    element("dl", "", ...Object.entries(facts).flatMap(([name, fact]) => (fact ? [element("dt", "", name), element("dd", "", fact)] : []))),
    element("h3", "", "Timeline"),
    timeline(exchange),
    ...block(`Reasoning ${generated}`, truth.reasoning),
    ...block(`Text ${generated}`, truth.text),
    ...block(`Refusal ${generated}`, truth.refusal),
    ...block(`Tool calls ${generated}`, calls),
    ...block("Request", `${headers.join("\n")}\n\n${body}`),
    ...block(exchange.truncated ? `${sent} (the first MiB)` : sent, exchange.sent),
  ];
}

function block(title, text) {
  if (!text) return [];
  const shown = element("pre", "", text.slice(0, MOST_CHARACTERS));
  shown.tabIndex = 0;
  if (text.length <= MOST_CHARACTERS) return [element("h3", "", title), shown];
  const more = element("button", "", `Show all ${text.length.toLocaleString("en")} characters`);
  more.onclick = () => {
    shown.textContent = text;
    shown.focus();
    more.remove();
  };
  return [element("h3", "", title), shown, more];
}

// Runs of like frames, the waits between them, and the faults, in order.
function steps({ frames, marks, started, duration }) {
  const found = [];
  let clock = started;
  const advance = (time, frame) => {
    if (time - clock >= SHORTEST_WAIT) found.push({ kind: "wait", label: `wait ${span(time - clock)}`, from: clock, to: time, frame, count: 0 });
    clock = time;
  };
  const pending = [...marks];
  for (let index = 0; index <= frames.length; index++) {
    while (pending.length && (pending[0].frames <= index || index === frames.length)) {
      const { what, time } = pending.shift();
      advance(time, index);
      found.push({ kind: "fault", label: what, from: time, to: time, frame: index, count: 0 });
    }
    if (index === frames.length) break;
    const { kinds, event, time } = frames[index];
    const label = kinds.join(" + ") || event || "frame";
    advance(time, index);
    const last = found.at(-1);
    if (last?.count && last.label === label) Object.assign(last, { to: time, count: last.count + 1 });
    else found.push({ kind: kinds[0] ?? "", label, from: time, to: time, frame: index, count: 1 });
  }
  if (duration !== null) advance(started + duration, frames.length);
  return found;
}

function timeline(exchange) {
  const all = steps(exchange);
  if (!all.length) return element("p", "hint", "Nothing was sent.");
  const total = all.at(-1).to - exchange.started;
  // A reply with no delays leaves in one write, so its frames are spread out by number instead.
  const byTime = total >= SHORTEST_WAIT;
  const share = (time, frame) => (byTime ? (time - exchange.started) / total : frame / (exchange.frames.length || 1));
  const row = (step) => {
    const [left, right] = [share(step.from, step.frame), share(step.to, step.frame + step.count)];
    const bar = element("div", "bar");
    Object.assign(bar.style, { marginLeft: `${100 * left}%`, width: `${100 * (right - left)}%` });
    const label = step.count > 1 ? `${step.label} × ${step.count}` : step.label;
    return element("li", step.kind, element("span", "when", span(step.from - exchange.started)), element("span", "", label), element("div", "track", bar));
  };
  const skipped = all.length - MOST_ROWS;
  if (skipped <= 0) return element("ol", "timeline", ...all.map(row));
  const gap = element("li", "", element("span"), element("span", "", `${skipped} more steps`));
  return element("ol", "timeline", ...all.slice(0, MOST_ROWS / 2).map(row), gap, ...all.slice(-MOST_ROWS / 2).map(row));
}

const span = (seconds) => (seconds < 1 ? `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms` : `${seconds.toFixed(2)} s`);
