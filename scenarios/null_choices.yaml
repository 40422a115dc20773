description: "One frame in the middle has `choices: null`"
symptom: "`len(chunk.choices)` raises TypeError."
source: https://github.com/pipecat-ai/pipecat/pull/1060
tags: [frames, broken]
needs: {protocol: chat, stream: true}

text: The quick brown fox jumps over the lazy dog.
faults:
  - {repeat: text 3, with: {/choices: null}}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
