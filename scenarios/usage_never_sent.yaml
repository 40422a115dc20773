description: No frame has usage, although the request asked for it
symptom: Benchmarks and meters report zero tokens.
source: https://github.com/TheTom/vllm-swift/issues/19
tags: [usage, broken]
needs: {usage: true}

text: The quick brown fox jumps over the lazy dog.
usage: none

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
    stream_options: {include_usage: true}
