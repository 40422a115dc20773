description: After 5 tokens, RST_STREAM with INTERNAL_ERROR ends this HTTP/2 stream, and the connection lives on
symptom: A client that knows only broken sockets lets a raw stream error out, behind half an answer.
source: https://github.com/router-for-me/CLIProxyAPI/issues/4011
tags: [transport, broken]
edition: 5
needs: {http2: true, stream: true}

text: The quick brown fox jumps over the lazy dog.
faults:
  - {cut: reset, http2: internal_error, after: token 5}  # Under HTTP/1.1 this is a TCP reset.

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
