description: The engine aborts the request after 5 tokens
symptom: A client that knows only `stop` and `length` takes `abort` for a normal ending.
source: https://github.com/vllm-project/vllm/issues/57082
tags: [abort, broken]

text: The quick brown fox jumps over the lazy dog.
faults:
  - {abort: true, after: token 5}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
    stream_options: {include_usage: true}
