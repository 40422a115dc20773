description: "`response.completed` has `output: null`, after the items streamed normally"
symptom: The SDK's stream helper raises TypeError, and the answer is lost.
source: https://github.com/openai/openai-python/pull/3441
tags: [shape, broken]
needs: {protocol: responses, stream: true}

text: The quick brown fox jumps over the lazy dog.
faults:
  - {set: {/response/output: null}, at: done}

example:
  path: /v1/responses
  body:
    model: sim-model
    input: Hello
    stream: true
