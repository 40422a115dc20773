// The chosen exchange.
const assert = require("node:assert/strict");

exports["the detail opens with what went wrong, and has every choice"] = async ({ open, load, chat, choose, texts }) => {
  await load({ choices: [{ text: "First." }, { reasoning: "Hm.", tool_calls: { name: "get_time", arguments: { zone: "UTC" } }, finish_reason: "length" }] });
  await chat("Hi", { n: 2 });
  await open();
  await choose(1);
  assert.match((await texts("#detail h2 + .problems li"))[0], /^Choice 1: The finish reason was given as 'length'/);
  assert.deepEqual(await texts(".choice pre"), ["First.", "Hm.", '{"zone": "UTC"}']);
  assert.deepEqual(await texts('.choice [data-key="Reason sent"] dd'), ["stop", "length"]);
};

exports["past one MiB the timeline has no false wait, and ends"] = async ({ page, open, load, chat, choose }) => {
  await load({ tokens: 8000, timing: { itl: "0.5ms" } });
  await chat("Hi");
  await open();
  await choose(1);
  const steps = await page.locator(".timeline li").allInnerTexts();
  assert.match(steps.at(-2), /frames not kept × \d,\d{3}/);
  assert.match(steps.at(-1), /the body ended/);
};

exports["a long timeline shows the fault in its middle"] = async ({ open, load, chat, choose, sees }) => {
  const body = Array.from({ length: 600 }, (_, at) => `event: ${"ab"[at % 2]}\ndata: {}\n\n`);
  await load({ http: { body }, faults: { repeat: "frame 300" } });
  await chat("Hi");
  await open();
  await choose(1);
  await sees(".timeline [data-kind=mark]", "repeat");
  await sees(".timeline", "more steps");
};

exports["an open stream keeps scroll, selection and focus, and shows a pause"] = async ({ page, open, load, control, chat, choose, sees, button, focused }) => {
  await load({ tokens: 60, faults: [{ hold: "first", after: "token 20" }, { hold: "second", after: "token 40" }] });
  const held = chat("Hi");
  await open();
  await choose(1);
  await sees(".timeline", "hold: first");
  await button("Copy as curl").focus();
  const sent = page.locator("[data-key=sent] pre");
  await sent.evaluate((pre) => {
    pre.scrollIntoView();
    pre.scrollTop = 150;
    getSelection().setBaseAndExtent(pre.firstChild, 0, pre.firstChild, 5);
  });
  const state = async () => [await focused(), await sent.evaluate((pre) => [pre.scrollTop, `${getSelection()}`, Math.round(pre.getBoundingClientRect().top / 4)])];
  const before = await state();
  assert.deepEqual([before[0], ...before[1].slice(0, 2)], ["Copy as curl", 150, "data:"]);
  await control("POST", "/_llmsim/holds/first/release");
  await sees(".timeline", "hold: second");
  await control("POST", "/_llmsim/pause", { mode: "keep" });
  await sees(".timeline", "paused (keep)");
  assert.deepEqual(await state(), before);
  await button("Resume").click();
  await button("Release second (1)").click();
  await held;
  await sees("[data-key=sent]", "[DONE]");
};

exports["a million tokens come a page at a time"] = async ({ page, open, load, chat, choose, sees, focused }) => {
  await load({ tokens: 1_000_000, context: 2_000_000 });
  const text = JSON.parse(await chat("Hi", { stream: false, stream_options: undefined })).choices[0].message.content;
  await open();
  await choose(1);
  const block = page.locator('[data-key="0.text"]');
  await block.getByRole("button", { name: "Next" }).click();
  await sees('[data-key="0.text"]', "Page 2 of");
  assert.equal(await block.locator("pre").textContent(), text.slice(20_000, 40_000));
  await block.getByRole("button", { name: "Last" }).click();
  await sees('[data-key="0.text"]', /Page (\d+) of \1$/);
  assert.ok(text.endsWith(await block.locator("pre").textContent()));
  assert.equal(await focused(), "Last");
  assert.ok((await page.locator("#detail").textContent()).length < 50_000);
};

exports["numbers keep their digits, and only credentials are masked"] = async ({ page, open, load, post, choose, sees }) => {
  await load({ http: { body: '{"choices": [{"index": 0, "text": "a", "finish_reason": "stop"}], "usage": {"completion_tokens": 9007199254740993}}' } });
  const headers = { authorization: "Bearer sk-hidden-1", "idempotency-key": "order-42", "x-max-tokens": "64" };
  await post("/v1/completions?key=sk-hidden-2", '{"model": "m", "prompt": "Hi", "seed": 9223372036854775807}', { headers });
  await open();
  await choose(1);
  for (const text of ['"seed": 9223372036854775807', "idempotency-key: order-42", "x-max-tokens: 64", "Bearer ********"]) {
    await sees("[data-key=request]", text);
  }
  await sees("#row-1", "9007199254740993");
  assert.doesNotMatch(await page.content(), /sk-hidden/);
};

exports["markup stays text"] = async ({ page, open, load, chat, post, choose, sees }) => {
  const markup = '<img src=x onerror="window.ran=1">';
  await load({ rules: { name: markup, text: markup, tool_calls: { name: markup }, finish_reason: markup, faults: { hold: markup, before: "done" } } });
  const held = chat(markup, { model: markup });
  await post(`/${encodeURIComponent(markup)}`, {});
  await open();
  await choose(1);
  for (const part of [".model", ".prompt", ".state", "#strays", "#holds", "dd", ".timeline", "h3", "pre"]) await sees(part, markup);
  assert.equal(await page.evaluate(() => window.ran ?? document.images.length), 0);
  await page.locator("#holds button").click();
  assert.match(await held, /\[DONE\]/);
};

exports["an exchange is copied, by hand if there is no clipboard"] = async ({ page, url, open, control, chat, choose, sees, button }) => {
  await chat("it's mine", {}, { base: `${url}/s/short_stop` });
  await open("/s/short_stop");
  await choose(1);
  const written = async (form) => (await control("GET", `/s/short_stop/_llmsim/journal/1/${form}`)).text;
  for (const form of ["curl", "scenario"]) {
    await button(`Copy as ${form}`).click();
    await sees("#detail", `Copied as ${form}.`);
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), await written(form));
  }
  await page.evaluate(() => Object.defineProperty(navigator, "clipboard", { value: undefined }));
  await button("Copy as curl").click();
  const selected = await page.locator("textarea:focus").evaluate((box) => box.value.slice(box.selectionStart, box.selectionEnd));
  assert.equal(selected, await written("curl"));
};
