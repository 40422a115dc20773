description: A stop string ends the reply early, and no usage was asked for
symptom: A benchmark assumes `max_tokens` came out, and reports twenty times the speed.
source: https://github.com/sgl-project/sglang/pull/24266
tags: [usage, valid]

dialect: sglang
text: The quick brown fox jumps over the lazy dog. Then it runs far away.

example:
  path: /v1/completions
  body:
    model: sim-model
    prompt: Hello
    stream: true
    max_tokens: 512
    stop: [.]
