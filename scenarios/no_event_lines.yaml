description: Events have no `event:` line, and their type is only in the JSON
symptom: A client that dispatches on the event name drops every frame.
source: https://github.com/initializ/forge/issues/434
tags: [framing, valid]
needs: {protocol: responses, stream: true}

text: The quick brown fox jumps over the lazy dog.
wire: {event: false}

example:
  path: /v1/responses
  body:
    model: sim-model
    input: Hello
    stream: true
