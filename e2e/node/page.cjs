// Run one test of the journal page: node page.cjs FILE TEST URL OTHER_URL CHROMIUM SCREENSHOT_FOLDER.
// The server at URL has the token "sécret". The other stands for the same server after a restart.
const assert = require("node:assert/strict");
const { chromium } = require("playwright-core");

const [file, name, url, otherUrl, executablePath, shots] = process.argv.slice(2);
const TOKEN = Buffer.from("sécret").toString("latin1");

async function control(method, path, body) {
  const response = await fetch(url + path, { method, headers: { "x-llmsim-token": TOKEN }, body: body && JSON.stringify(body) });
  assert.equal(response.status, 200, path);
  return response.json();
}

function post(path, body, { base = url, ...options } = {}) {
  const sent = fetch(base + path, { method: "POST", body: typeof body === "string" ? body : JSON.stringify(body), ...options });
  return sent.then((response) => response.text()).catch(() => "broken");
}

function chat(content, fields = {}, options = {}) {
  const body = { model: "qwen3-8b", messages: [{ role: "user", content }], stream: true, stream_options: { include_usage: true } };
  return post("/v1/chat/completions", { ...body, ...fields }, options);
}

// What a test gets.
function tools(page) {
  const sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
  return {
    ...{ page, url, otherUrl, shots, control, post, chat, sees },
    load: (scenario) => control("PUT", "/_llmsim/scenario", scenario),
    button: (name) => page.getByRole("button", { name, exact: true }),
    texts: (selector) => page.locator(selector).allTextContents(),
    focused: () => page.evaluate(() => document.activeElement.id || document.activeElement.textContent),
    async open(prefix = "") {
      await page.addInitScript((token) => sessionStorage.setItem("llmsim-token", token), TOKEN);
      await page.goto(`${url}${prefix}/_llmsim/`);
      await page.locator("[data-state=live]").waitFor();
    },
    async choose(ordinal) {
      await page.locator(`#row-${ordinal}`).click();
      await sees("#detail h2", `#${ordinal} `);
    },
    listed(...ordinals) {
      const isListed = (wanted) => [...document.querySelectorAll("#rows li:not([hidden])")].map((row) => row.id.slice(4)).join() === wanted;
      return page.waitForFunction(isListed, ordinals.join());
    },
    async polls(count) {
      while (count--) await page.waitForRequest(/_llmsim\/spaces/);
    },
  };
}

(async () => {
  const browser = await chromium.launch({ executablePath });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 720 }, permissions: ["clipboard-read", "clipboard-write"] });
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => /Content Security/.test(message.text()) && problems.push(message.text()));
    page.on("request", (request) => request.url().startsWith(url) || problems.push(request.url()));
    await require(`./page/${file}`)[name](tools(page)).finally(() => assert.deepEqual(problems, []));
    console.log("ok");
  } finally {
    await browser.close();
  }
})();
