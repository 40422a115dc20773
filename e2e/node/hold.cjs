// The Node SDK, with a space and a hold driven over HTTP alone: node hold.cjs URL
const { OpenAI } = require("openai");

const space = `${process.argv[2]}/s/node`;
const control = async (method, route, body) => {
  const response = await fetch(`${space}/_llmsim/${route}`, { method, body });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
};

async function heldThen(action) {
  await control("PUT", "scenario", "text: one two three four\nfaults: {hold: mid, after: token 2}");
  const client = new OpenAI({ baseURL: `${space}/v1`, apiKey: "none" });
  const stream = await client.chat.completions.create({ model: "m", messages: [{ role: "user", content: "Hi" }], stream: true });
  await control("GET", "holds/mid");
  await control("POST", action);
  let [text, reason] = ["", null];
  for await (const { choices: [choice] } of stream) {
    text += choice.delta.content ?? "";
    reason = choice.finish_reason ?? reason;
  }
  const { exchanges } = await control("GET", "journal?last=1");
  return [text, reason, exchanges[0].truth.complete];
}

(async () => {
  const results = [await heldThen("holds/mid/release"), await heldThen("pause")];
  await control("GET", "verify");
  await fetch(space, { method: "DELETE" });
  console.log(JSON.stringify(results));
})();
