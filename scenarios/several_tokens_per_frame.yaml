description: Speculative decoding puts 4 or 5 tokens in each frame
symptom: A benchmark counts frames as tokens, and reports a fifth of the true speed.
source: https://github.com/eugr/llama-benchy/pull/11
tags: [frames, valid]
needs: {stream: true}

tokens: 40
frames: {tokens_per_frame: {min: 4, max: 5}}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
    stream_options: {include_usage: true}
