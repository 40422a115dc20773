description: "The prompt overflows the context: a well-formed stream, usage, and no text"
symptom: A client cannot tell the overflow from an empty answer.
source: https://github.com/lmstudio-ai/lmstudio-bug-tracker/issues/2339
tags: [shape, broken]

text: The quick brown fox jumps over the lazy dog.
usage: {prompt_tokens: 36000}
faults:
  - {drop: text}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
    stream_options: {include_usage: true}
