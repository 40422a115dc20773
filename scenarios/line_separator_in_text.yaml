description: The text has U+2028 as raw UTF-8
symptom: A reader built on `splitlines()` cuts the frame in two.
source: https://github.com/openai/openai-python/issues/1230
tags: [framing, valid]
needs: {own_answer: true}

text: "First line\u2028second line."
wire: {ascii: false}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
