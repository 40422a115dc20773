description: Tokens flow until a proxy's time limit closes the connection
symptom: Short answers work, and every long one fails with an incomplete body.
source: https://github.com/modelplaneai/modelplane/pull/174
tags: [transport, broken]

tokens: 60
timing: {itl: 10ms}  # A second in the report, where the limit was 15s.
faults:
  - {cut: close, after: token 15}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
