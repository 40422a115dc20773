description: Default stop tokens end the reply despite `ignore_eos`, unless `stop_token_ids` is empty
symptom: A fixed-length run comes out at about half its length.
source: https://github.com/vectorch-ai/ScaleLLM/issues/304
tags: [budget, valid]
needs: {ignore_eos: true}

tokens: 560
rules:
  - when: {body: {/stop_token_ids: []}}
  - ignore: [ignore_eos]

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
    stream_options: {include_usage: true}
    max_tokens: 1024
    ignore_eos: true
