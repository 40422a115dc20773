description: A 200 whose body has no `choices`
symptom: A client crashes on `choices[0]`, or counts an empty success.
tags: [shape, broken]
needs: {protocol: [chat, completions]}

text: The quick brown fox jumps over the lazy dog.
faults:
  - {unset: /choices, at: frame}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
