description: The stream is compressed if the request accepts gzip
symptom: A metering proxy parses compressed bytes, and records no usage.
source: https://github.com/vm0-ai/vm0/pull/8903
tags: [framing, valid]

text: The quick brown fox jumps over the lazy dog.
wire: {gzip: accepted}

example:
  path: /v1/messages
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    max_tokens: 1024
    stream: true
