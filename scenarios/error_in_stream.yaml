description: An error frame after 5 tokens, inside a 200
symptom: A client skips the frame that has no choices, and counts a success.
source: https://github.com/vllm-project/vllm/pull/57519
tags: [error, broken]

text: The quick brown fox jumps over the lazy dog.
faults:
  - {error: out of memory, after: token 5}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
