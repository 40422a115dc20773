// Post each line of a file in turn over HTTP/2, and print how many replies came.
import assert from "node:assert";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "node:http2";

const [address, headers, streams, seconds, file] = process.argv.slice(2);
const url = new URL(address);
const head = { ":method": "POST", ":path": url.pathname + url.search, ...JSON.parse(headers) };
const bodies = readFileSync(file, "utf8").trimEnd().split("\n");
const session = connect(url.origin, { rejectUnauthorized: false }); // The certificate is a throwaway.
const end = performance.now() + 1000 * seconds;
let sent = 0;

async function keepAsking() {
  while (performance.now() < end) {
    const stream = session.request(head).end(bodies[sent++ % bodies.length]);
    const [response] = await once(stream, "response");
    assert.equal(response[":status"], 200);
    await once(stream.resume(), "end");
  }
}

await Promise.all(Array.from({ length: Number(streams) }, keepAsking));
session.close();
console.log(sent);
