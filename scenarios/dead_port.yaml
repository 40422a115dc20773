description: The server dies after 5 tokens with no error, and its port refuses connections until `up()`
symptom: A client retries the dead port without end, and every retry fails.
source: https://github.com/UKGovernmentBEIS/inspect_ai/issues/3244
tags: [transport, broken]
edition: 5

text: The quick brown fox jumps over the lazy dog.
rules:
  # `up()` stands for starting a new server, and that one works.
  - {times: 1, faults: {error: {fatal: true, silent: true, down: refuse}, after: token 5}}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
