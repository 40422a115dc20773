// The usual fetch loop, which `llmsim check -- node examples/plain_client.mjs` catches.

const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
  method: "POST",
  headers: { "content-type": "application/json", authorization: `Bearer ${process.env.OPENAI_API_KEY}` },
  body: JSON.stringify({ model: "m", messages: [{ role: "user", content: "Hello" }], stream: true }),
});
for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
  for (const line of piece.split("\n")) {
    if (line.startsWith("data: ") && line !== "data: [DONE]") {
      process.stdout.write(JSON.parse(line.slice(6)).choices[0].delta.content ?? "");
    }
  }
}
