description: Lines end in CRLF
symptom: A client that splits on two line feeds never finds a frame.
source: https://github.com/abetlen/llama-cpp-python/pull/1188
tags: [framing, valid]
needs: {stream: true}

text: The quick brown fox jumps over the lazy dog.
wire: {eol: crlf}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
