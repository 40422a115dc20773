// Reads one streamed chat reply with Node's own HTTP/2 client, and prints what it saw.
const http2 = require("node:http2");

const session = http2.connect(process.argv[2]);
const seen = { body: "", error: null, goaway: null };
session.on("error", () => {});
session.on("goaway", (code) => (seen.goaway = code));

const stream = session.request({ ":method": "POST", ":path": "/v1/chat/completions" });
stream.setEncoding("utf8");
stream.on("data", (text) => (seen.body += text));
stream.on("error", (error) => (seen.error = error.code));
stream.on("close", () => {
  console.log(JSON.stringify({ ...seen, code: stream.rstCode }));
  session.destroy();
});
stream.end(JSON.stringify({ model: "m", stream: true, messages: [{ role: "user", content: "Hello" }] }));
