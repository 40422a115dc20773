description: 43 streams in a row are a 200 with an `overloaded_error` event
symptom: A client does not see an overload, and its few quick retries run out.
source: https://github.com/NousResearch/hermes-agent/pull/101875
tags: [error, broken]
needs: {protocol: messages}

dialect: anthropic
text: The quick brown fox jumps over the lazy dog.
rules:
  - times: 43
    faults:
      - {error: {message: Overloaded, type: overloaded_error, status: 529}, after: headers}

example:
  path: /v1/messages
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    max_tokens: 1024
    stream: true
