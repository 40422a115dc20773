// What the page says of itself and of its server.
const assert = require("node:assert/strict");

exports["a locked page says so, and refuses a wrong token"] = async ({ page, url, chat, sees, listed, focused }) => {
  await chat("Hi");
  await page.goto(`${url}/_llmsim`);
  await page.locator("#token:focus").waitFor();
  const shown = await page.locator("body").innerText();
  assert.match(shown, /is locked/);
  assert.doesNotMatch(shown, /No requests|Reset|refused/);
  await page.keyboard.type("wrong\n");
  await sees("#refusal", "refused that token");
  assert.equal(await page.locator("#token").inputValue(), "");
  await page.keyboard.type("sécret\n");
  await listed(1);
  assert.equal(await focused(), "rows");
  await page.reload();
  await listed(1);
};

exports["a server that hangs is stale, and then reconnected"] = async ({ page, open, chat, sees, listed }) => {
  await open();
  const { promise: answers, resolve } = withResolvers();
  await page.route(/overview/, (route) => answers.then(() => route.continue()));
  await sees("#warning", /not answering.*may be out of date/);
  await chat("Hi");
  resolve();
  await sees("#notice", "Reconnected");
  await listed(1);
  assert.ok(await page.locator("#warning").isHidden());
};

exports["a proxy's error page and a lost connection are named"] = async ({ page, open, sees }) => {
  await open();
  await page.route(/_llmsim/, (route) => route.fulfill({ status: 502, contentType: "text/html", body: "<h1>Bad Gateway</h1>" }));
  await sees("#warning", "with status 502, did not come from llmsim");
  await page.route(/_llmsim/, (route) => route.abort());
  await sees("#warning", "cannot be reached");
};

exports["the error of a failed pause stays"] = async ({ page, open, sees, button, polls }) => {
  await open();
  await page.route(/pause/, (route) => route.abort(), { times: 1 });
  await button("Pause and keep").click();
  await sees("#failure", "Pause failed");
  await polls(3);
  assert.ok(await page.locator("#failure").isVisible());
  await button("Pause and keep").click();
  await sees("#engine", "Paused (keep)");
  assert.ok(await page.locator("#failure").isHidden());
};

exports["a restart with a lower clock is announced, and mixes no journals"] = async ({ page, url, otherUrl, open, chat, choose, sees, listed, texts }) => {
  await chat("after", {}, { base: otherUrl }); // Before the page first asks, so by the clock it is old news.
  for (const prompt of ["before", "before"]) await chat(prompt);
  await open();
  await choose(1);
  await page.route(/_llmsim/, async (route) => {
    const response = await fetch(route.request().url().replace(url, otherUrl));
    await route.fulfill({ status: response.status, body: await response.text() });
  });
  await sees("#notice", "llmsim has restarted");
  await listed(1);
  assert.deepEqual(await texts("#rows .prompt"), ["after"]);
  await sees("#detail", "Choose an exchange");
};

exports["a deleted space is shown as gone, and is not made again"] = async ({ page, url, open, control, chat, choose, sees, listed, button, polls }) => {
  const options = { base: `${url}/s/short_stop` };
  await control("POST", "/s/short_stop/_llmsim/rules", { faults: { hold: "mid", after: "token 1" } });
  const held = chat("Hi", {}, options);
  await open("/s/short_stop");
  await choose(1);
  await button("Release mid (1)").waitFor();
  await control("DELETE", "/s/short_stop");
  await held;
  await sees("#empty", "There is no space short_stop");
  await polls(2);
  await listed();
  assert.equal(await page.locator("#holds button, #detail h2, #controls :enabled").count(), 0);
  assert.deepEqual(await control("GET", "/_llmsim/spaces"), { spaces: [""] });
  await chat("Again", {}, options);
  await listed(1);
  await page.getByLabel("Space").selectOption("");
  await sees("#empty", "No requests");
  assert.equal(page.url(), `${url}/_llmsim/`);
};

exports["a reset asks first"] = async ({ page, open, control, chat, choose, sees, listed, button, polls }) => {
  await chat("Hi");
  await open();
  await choose(1);
  for (const key of ["Enter", "Escape"]) {
    await button("Reset").click();
    await sees("dialog[open]", "Reset the root space?");
    await page.keyboard.press(key);
  }
  await polls(2);
  assert.equal((await control("GET", "/_llmsim/journal")).exchanges.length, 1);
  await button("Reset").click();
  await button("Erase and reset").click();
  await sees("#notice", "The space was reset");
  await listed();
  await sees("#detail", "Choose an exchange");
};

function withResolvers() {
  let resolve;
  return { promise: new Promise((given) => (resolve = given)), resolve };
}
