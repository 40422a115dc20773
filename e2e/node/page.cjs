// Drive the journal page: node page.cjs URL CHROMIUM SCREENSHOT_FOLDER. The server's token is "sécret".
const assert = require("node:assert/strict");
const { chromium } = require("playwright-core");

const [url, executablePath, shots] = process.argv.slice(2);
const HOSTILE = '<img src=x onerror="window.pwned=1"><script>window.pwned=1</script>';
const headers = { "x-llmsim-token": Buffer.from("sécret").toString("latin1") };
const control = (method, path, body) => fetch(url + path, { method, headers, body: body && JSON.stringify(body) });
const chat = (content, space = "") =>
  fetch(`${url}${space}/v1/chat/completions`, {
    method: "POST",
    headers: { authorization: "Bearer sk-hidden" },
    body: JSON.stringify({ model: "m", messages: [{ role: "user", content }], max_tokens: 64, stream: true, stream_options: { include_usage: true } }),
  }).then((response) => response.text()).catch(() => "broken");

const rule = (contains, reply) => ({ name: contains, when: { contains }, ...reply });
const SCENARIO = {
  rules: [
    rule("fine", { text: "All is well." }),
    rule("lie", { reasoning_tokens: 100, text: "42", finish_reason: "stop" }),
    rule("held", { tokens: 9, faults: { hold: "mid", after: "token 5" } }),
    rule("<img", { text: HOSTILE }),
    rule("weather", {
      reasoning: "The user wants the weather, so I will call the tool.",
      text: "Let me look that up for you.",
      tool_calls: { name: "get_weather", arguments: { city: "Paris" } },
      timing: { ttft: "150ms", itl: "12ms" },
      faults: [{ stall: "300ms", before: "tool" }, { cut: "reset", after: "tool 6" }],
    }),
  ],
};

async function drive(page) {
  const button = (name) => page.getByRole("button", { name, exact: true });
  const rowCount = (count) => page.waitForFunction((n) => document.querySelectorAll("#rows tr").length === n, count);
  const detail = (text) => page.locator("#detail", { hasText: text }).waitFor();

  await control("PUT", "/_llmsim/scenario", SCENARIO);
  await page.goto(`${url}/_llmsim`);
  await page.locator("#token:focus").waitFor();
  await page.keyboard.type("sécret\n");
  await page.locator("#login").waitFor({ state: "hidden" });

  for (const prompt of ["fine", "lie", "fine", "nothing matches", "What is the weather in Paris?", "fine"]) await chat(prompt);
  const held = chat("held");
  await button("Release mid (1)").waitFor();
  assert.deepEqual(await page.locator("tr.flagged .flags").allTextContents(), ["cut", "unmatched", "budget_spent, no_answer, false_reason"]);

  await button("7").focus();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("ArrowDown");
  await detail("#5 POST");
  const kinds = await page.locator(".timeline li").evaluateAll((rows) => rows.map((row) => row.className));
  for (const kind of ["reasoning", "text", "tool", "wait", "fault"]) assert.ok(kinds.includes(kind), kind);
  await detail("data: {");
  assert.ok(!(await page.content()).includes("sk-hidden"));
  const grounds = new Set();
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    grounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    await page.screenshot({ path: `${shots}/journal-${colorScheme}.png` });
  }
  assert.equal(grounds.size, 2);

  await button("7").click();
  await detail("hold: mid");
  await button("Release mid (1)").press("Enter");
  assert.match(await held, /\[DONE\]/);
  await detail("[DONE]");

  await button("Pause and keep").click();
  await page.locator("#state", { hasText: "paused (keep)" }).waitFor();
  const kept = chat(HOSTILE);
  await button("Resume").click();
  await kept;
  await button("8").click();
  await detail(HOSTILE);
  assert.equal(await page.evaluate(() => window.pwned ?? document.images.length), 0);

  await page.getByLabel("Only flagged").check();
  assert.equal(await page.locator("#rows tr:visible").count(), 3);
  await page.getByLabel("Only flagged").uncheck();
  await button("Reset").click();
  await rowCount(0);

  for (let batch = 0; batch < 22; batch++) await Promise.all(Array.from({ length: 50 }, () => chat("Hi", "/s/short_stop")));
  await page.getByLabel("Space").selectOption("short_stop");
  await page.locator("#state", { hasText: "1000 kept, 100 dropped" }).waitFor();
  await button("1100").press("End");
  await detail("#101 POST");
  await page.reload();
  await rowCount(1000);
  await page.setViewportSize({ width: 480, height: 800 });
  await page.screenshot({ path: `${shots}/journal-narrow.png` });
}

(async () => {
  const browser = await chromium.launch({ executablePath, args: ["--no-sandbox"] });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("request", (request) => request.url().startsWith(url) || problems.push(request.url()));
    await drive(page);
    assert.deepEqual(problems, []);
    console.log("ok");
  } finally {
    await browser.close();
  }
})();
