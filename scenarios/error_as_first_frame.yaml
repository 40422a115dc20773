description: The first frame of a 200 is an error, with no choices
symptom: A benchmark counts a success and credits all the tokens it asked for.
source: https://github.com/sgl-project/sglang/pull/38868
tags: [error, broken]

dialect: sglang
text: The quick brown fox jumps over the lazy dog.
faults:
  - {error: {message: The request could not be scheduled., status: 503}, after: headers}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
