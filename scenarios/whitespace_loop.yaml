description: A proper answer, then white space until the budget ends
symptom: The request stays open and spends tokens with no new text.
source: https://github.com/vllm-project/vllm/issues/53717
tags: [budget, valid]

parts:
  - text: The answer is 42.
  - {text: ["\n", "  "], loop: true}
cap: 500  # So that a request without a limit ends soon.

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
    max_tokens: 32
