// Print the whole answer, or fail. Try it: `llmsim check -- node examples/careful_client.mjs`.

async function* events(response) {
  let rest = "";
  for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
    const lines = (rest + piece).split(/\r\n|\r|\n/);
    rest = lines.pop(); // A read may end anywhere.
    for (const line of lines.filter((line) => line.startsWith("data:"))) {
      const data = line.slice(5).trim();
      if (data === "[DONE]") return;
      yield JSON.parse(data);
    }
  }
}

async function ask(question) {
  const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json", authorization: `Bearer ${process.env.OPENAI_API_KEY}` },
    body: JSON.stringify({ model: "m", messages: [{ role: "user", content: question }], stream: true }),
    signal: AbortSignal.timeout(5000), // For the whole reply, since keep-alives can go on for ever.
  });
  if (!response.ok) throw new Error(`status ${response.status}: ${await response.text()}`);
  let text = "";
  let reason;
  for await (const event of events(response)) {
    if (event.error) throw new Error(JSON.stringify(event.error));
    const choice = event.choices?.[0];
    if (typeof choice?.delta?.content === "string") text += choice.delta.content;
    reason = choice?.finish_reason ?? reason;
  }
  if (reason !== "stop") throw new Error(`the stream ended with the reason ${reason}`);
  if (!text.trim() || text.includes("</think>")) throw new Error("this is not the answer");
  return text;
}

console.log(await ask("What does the fox do?"));
