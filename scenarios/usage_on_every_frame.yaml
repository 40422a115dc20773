description: Every frame has usage, as running totals
symptom: A client adds them up, and reports far too many tokens.
source: https://github.com/pydantic/pydantic-ai/pull/4056
tags: [usage, valid]
needs: {protocol: [chat, completions], stream: true, usage: true}

tokens: 20
frames: {usage: every, tokens_per_frame: {min: 1, max: 3}}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
    stream_options: {include_usage: true, continuous_usage_stats: true}
