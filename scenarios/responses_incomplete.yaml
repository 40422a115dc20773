description: A spent budget ends in `response.incomplete`, and `response.completed` never comes
symptom: A client that waits for `response.completed` cannot tell that the answer was cut.
source: https://github.com/langchain-ai/langchain/pull/33871
tags: [budget, valid]
needs: {protocol: responses, max_tokens: 16}

dialect: openai
tokens: 40

example:
  path: /v1/responses
  body:
    model: sim-model
    input: Hello
    stream: true
    max_output_tokens: 16
