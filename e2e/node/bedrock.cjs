// Asks Converse, unary or streamed, with AWS's SDK as it comes, and prints what it saw.
const { BedrockRuntimeClient, ConverseCommand, ConverseStreamCommand } = require("@aws-sdk/client-bedrock-runtime");

const [endpoint, how] = process.argv.slice(2);
const credentials = { accessKeyId: "none", secretAccessKey: "none" };
const client = new BedrockRuntimeClient({ endpoint, region: "us-east-1", credentials, maxAttempts: 1 });
const request = { modelId: "m", messages: [{ role: "user", content: [{ text: "Hello" }] }] };
const seen = { text: "", reason: null, error: null };

async function ask() {
  if (how === "unary") {
    const reply = await client.send(new ConverseCommand(request));
    Object.assign(seen, { text: reply.output.message.content[0].text, reason: reply.stopReason });
    return;
  }
  for await (const event of (await client.send(new ConverseStreamCommand(request))).stream) {
    seen.text += event.contentBlockDelta?.delta.text ?? "";
    seen.reason ??= event.messageStop?.stopReason ?? null;
  }
}

ask()
  .catch((error) => (seen.error = error.code ?? error.name))
  .then(() => console.log(JSON.stringify(seen)));
