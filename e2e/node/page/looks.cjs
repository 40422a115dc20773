// Screenshots for people to look at. docs/journal.png is the light one.
const assert = require("node:assert/strict");

const rule = (contains, reply) => ({ name: contains, when: { contains }, ...reply });
const RULES = [
  rule("Summarise", { text: "All is well." }),
  rule("order", { reasoning_tokens: 100, text: "XMU-5635-FB", finish_reason: "stop" }),
  rule("story", { tokens: 9, faults: { hold: "mid", after: "token 5" } }),
  rule("Benchmark", { tokens: 3, ignore: "ignore_eos" }),
  rule("weather", {
    reasoning: "The user wants the weather, so I will call the tool.",
    text: "Let me look that up for you.",
    tool_calls: { name: "get_weather", arguments: { city: "Paris" } },
    timing: { ttft: "150ms", itl: "12ms" },
    faults: [{ stall: "300ms", before: "tool" }, { cut: "reset", after: "tool 6" }],
  }),
];

exports["light, dark and narrow"] = async ({ page, url, shots, open, load, chat, post, choose, sees, button }) => {
  const shoot = (name) => page.screenshot({ path: `${shots}/journal-${name}.png` });
  await page.goto(`${url}/_llmsim/`);
  await page.locator("#token:focus").waitFor();
  await shoot("locked");
  await load({ rules: RULES });
  await chat("Summarise this ticket in one line: the export to CSV drops the last row when the file has no newline");
  await chat("What is the number of my last order?", { max_tokens: 64 });
  await chat("Benchmark prompt 17", { max_tokens: 16, ignore_eos: true });
  await chat("Translate this into French");
  await chat("What is the weather in Paris?");
  await post("/v1/messages", { model: "claude-haiku", max_tokens: 64, messages: [{ role: "user", content: "Summarise the release notes" }] });
  const held = chat("Tell me a story");
  await open();
  await sees("#row-7", "held at mid");
  await choose(5);
  await page.mouse.move(0, 0);
  const grounds = new Set();
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    grounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    await shoot(colorScheme);
  }
  assert.equal(grounds.size, 2);
  await post("/chat/completions", {});
  await sees("#strays", "no such route");
  await choose(2);
  await page.route(/overview/, (route) => route.abort());
  await sees("#warning", "out of date");
  await shoot("stale");
  await page.unrouteAll();
  await button("Dismiss").click();
  await page.emulateMedia({ colorScheme: "light" });
  await page.setViewportSize({ width: 400, height: 800 });
  await shoot("narrow");
  const overflowing = () => ["html", "#rows", "#detail"].map((one) => document.querySelector(one)).filter((one) => one.scrollWidth > one.clientWidth).length;
  assert.equal(await page.evaluate(overflowing), 0);
  await button("Release mid (1)").click();
  await held;
};
