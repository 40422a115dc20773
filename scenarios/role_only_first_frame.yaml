description: The first frame has only the role, and comes long before any text
symptom: A benchmark takes that frame for the first token.
source: https://github.com/vllm-project/vllm/pull/3768
tags: [frames, valid]
needs: {protocol: chat, stream: true}

text: The quick brown fox jumps over the lazy dog.
timing: {ttft: 200ms}
faults:
  - {unset: /choices/0/delta/content, at: start}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
