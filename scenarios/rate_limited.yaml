description: Two 429s, then the answer
symptom: A client gives up at once, or disregards `retry-after-ms`.
tags: [status, valid]

text: ok
rules:
  - {times: 2, http: {status: 429, headers: {retry-after-ms: 1}}}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
