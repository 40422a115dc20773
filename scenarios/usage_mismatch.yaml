description: Reports more `completion_tokens` than the text holds
symptom: A client that trusts usage counts 16 tokens where 3 arrived.
tags: [usage, broken]
needs: {usage: true}

tokens: 3
ignore: [ignore_eos]
usage: {completion_tokens: 16}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    max_tokens: 16
    stream: true
    stream_options: {include_usage: true}
