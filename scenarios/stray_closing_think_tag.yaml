description: The thinking is in `content`, followed by a bare `</think>`
symptom: The thinking and the tag reach the user as the answer.
source: https://github.com/sgl-project/sglang/pull/26873
tags: [reasoning, broken]

reasoning: A pangram will do here.
text: The quick brown fox jumps over the lazy dog.
frames: {reasoning: closing_tag}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
