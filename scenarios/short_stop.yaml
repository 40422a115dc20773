description: Stops after 3 tokens with `stop`, although `ignore_eos` asked for more
symptom: A benchmark counts a short reply as a success, and reports throughput for work never done.
source: https://github.com/sgl-project/sglang/pull/1642
tags: [budget, broken]
needs: {ignore_eos: true}

tokens: 3
ignore: [ignore_eos]

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    max_tokens: 16
    ignore_eos: true
    stream: true
    stream_options: {include_usage: true}
