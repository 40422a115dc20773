description: Lines read `data:{...}`, with no space after the colon
symptom: A client that looks for `data` with a space skips every frame.
source: https://github.com/lidge-jun/opencodex/issues/1170
tags: [framing, valid]
needs: {stream: true}

text: The quick brown fox jumps over the lazy dog.
wire: {data_space: false}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
    stream_options: {include_usage: true}
