// The list: what its rows say, and how to find one.
const assert = require("node:assert/strict");

exports["rows show the server's problems, and no others"] = async ({ open, load, control, chat, post, sees, texts, listed }) => {
  const scenarios = [
    ["short_stop", "stopped_short"],
    ["error_body_with_200", "failed"],
    ["no_done", "missing_frame"],
    ["null_choices", "malformed_frame"],
    ["usage_never_sent", "missing_usage"],
    [{ text: "a b", usage: { prompt_tokens: 999 } }, "false_usage"],
    [{ choices: [{ text: "a" }, { text: "b", finish_reason: "length" }] }, "false_reason", { n: 2 }],
  ];
  await open();
  for (const [at, [scenario, kind, fields]] of scenarios.entries()) {
    if (typeof scenario === "string") {
      await control("PUT", `/_llmsim/scenario?name=${scenario}`);
      const { example } = await control("GET", "/_llmsim/scenario");
      await post(example.path ?? "/v1/chat/completions", example.body);
    } else {
      await load(scenario);
      await chat("Hi", fields);
    }
    await sees(`#row-${at + 1}.flagged .kind`, kind);
  }
  await load({ faults: { stall: "forever", after: "token 1" } });
  const leaving = new AbortController();
  const waiting = chat("Hi", {}, { signal: leaving.signal });
  await sees("#row-8 .state", "open");
  leaving.abort();
  await waiting;
  await sees("#row-8 .kind", "client_left");
  await load({ tool_calls: { name: "get_time" } });
  await post("/generate", { text: "What time is it?" });
  await listed(9, 8, 7, 6, 5, 4, 3, 2, 1);
  assert.deepEqual(await texts("#row-9:not(.flagged) .prompt, #row-9 .kind"), ["What time is it?"]);
  for (const { ordinal, problems } of (await control("GET", "/_llmsim/journal")).exchanges) {
    assert.deepEqual(await texts(`#row-${ordinal} .kind`), [...new Set(problems.map(({ kind }) => kind))]);
  }
};

exports["search and filter work together, on new rows too"] = async ({ page, open, load, chat, listed, sees, texts }) => {
  await load({ text: "Fine.", rules: [{ when: { contains: "lie" }, text: "a", finish_reason: "length" }, { when: { contains: "busy" }, http: { status: 429 } }] });
  for (const prompt of ["hello", `${"hay ".repeat(500)}needle`, "lie", "busy Needle"]) await chat(prompt);
  await open();
  await listed(4, 3, 2, 1);
  assert.deepEqual(await texts("#row-1 .topic span"), ["qwen3-8b", "hello"]);
  await page.keyboard.press("/");
  await page.keyboard.type("needle");
  await listed(4, 2);
  for (const prompt of ["lie needle", "lie"]) await chat(prompt);
  await listed(5, 4, 2);
  await page.getByLabel("Filter by problem").selectOption({ label: "Any problem (2)" });
  await listed(5, 4);
  await page.getByLabel("Filter by problem").selectOption("false_reason");
  await listed(5);
  await page.getByLabel("Search").fill("nowhere");
  await sees("#empty", "No exchange matches");
  await page.getByLabel("Search").fill("");
  await listed(6, 5, 3);
  await sees("#count", "3 of 6 kept");
};

exports["unmatched, stray and held requests explain themselves"] = async ({ open, load, chat, post, choose, sees, button }) => {
  await load({ rules: { name: "weather", when: { contains: "rain" }, faults: { hold: "mid", after: "token 1" } } });
  await chat("sun");
  await post("/chat/completions", {});
  const held = chat("rain");
  await open();
  await sees("#strays", "POST /chat/completions: no such route. Did you mean /v1/chat/completions?");
  await sees("#row-2", "held at mid");
  await choose(1);
  await sees("#detail h2 + .problems", 'Nearest is weather (contains: wants "rain", got "sun")');
  await button("Release mid (1)").click();
  assert.match(await held, /\[DONE\]/);
};

exports["the list is one tab stop, and the keys move within it"] = async ({ page, open, chat, sees, listed, focused }) => {
  for (const prompt of ["a", "b", "c", "d"]) await chat(prompt);
  await open();
  await listed(4, 3, 2, 1);
  await page.getByLabel("Filter by problem").press("Tab");
  for (const [key, ordinal] of [["ArrowDown", 4], ["End", 1], ["Home", 4], ["ArrowDown", 3], ["PageDown", 1], ["ArrowUp", 2]]) {
    await page.keyboard.press(key);
    await sees("#detail h2", `#${ordinal} `);
  }
  const stops = [];
  for (const key of ["Tab", "Tab", "Escape", "Enter", "Shift+Tab", "Shift+Tab"]) {
    await page.keyboard.press(key);
    stops.push(await focused());
  }
  assert.deepEqual(stops, ["detail", "Copy as curl", "rows", "detail", "rows", "kind"]);
  assert.equal(await page.locator("#rows").getAttribute("aria-activedescendant"), "row-2");
};

exports["a release button keeps the focus while its count changes"] = async ({ page, open, load, chat, button, focused }) => {
  await load({ faults: { hold: "mid", after: "token 1" } });
  await open();
  const held = [chat("a")];
  await button("Release mid (1)").focus();
  held.push(chat("b"));
  await button("Release mid (2)").waitFor();
  assert.equal(await focused(), "Release mid (2)");
  await page.keyboard.press("Enter");
  await Promise.all(held);
  await page.locator("#rows:focus").waitFor();
};

exports["a full journal under traffic keeps its place"] = async ({ page, open, load, chat, choose, sees, focused }) => {
  const traffic = async (count) => {
    for (let sent = 0; sent < count; sent += 50) await Promise.all(Array.from({ length: 50 }, () => chat("Hi")));
  };
  await load({ text: "Fine." });
  await traffic(1100);
  await open();
  await sees("#count", "1,000 kept, 100 dropped");
  await choose(900);
  const top = async () => (await page.locator("#row-900").boundingBox()).y;
  await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
  const before = await top();
  await traffic(250);
  await sees("#count", "1,000 kept, 350 dropped");
  await page.locator("#rows").evaluate((list) => (list.style.overflowAnchor = "none")); // Not every browser has it.
  await traffic(250);
  await sees("#count", "1,000 kept, 600 dropped");
  assert.ok(Math.abs((await top()) - before) < 2);
  const more = traffic(1000);
  await sees("#detail .note", "dropped this exchange");
  await page.keyboard.press("Home");
  await page.locator("#detail .note").waitFor({ state: "detached" });
  await more;
  await sees("#count", "1,000 kept, 1,600 dropped");
  assert.deepEqual([await focused(), await page.locator("#rows li").count()], ["rows", 1000]);
};
