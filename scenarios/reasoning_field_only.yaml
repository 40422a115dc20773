description: Thinking comes as `delta.reasoning`, with neither `content` nor `reasoning_content`
symptom: A benchmark never sees a first token until the answer begins.
source: https://github.com/sgl-project/genai-bench/pull/205
tags: [reasoning, valid]

reasoning: A pangram will do here.
text: The quick brown fox jumps over the lazy dog.
frames: {reasoning: reasoning}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
