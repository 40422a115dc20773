description: A request on a connection that has served one before gets a reset, and no response. On a new one it succeeds
symptom: A client that keeps idle connections for longer than the server does has requests reset now and then.
source: https://github.com/llm-d/llm-d/pull/1564
tags: [transport, valid]
edition: 5
needs: {reused: true}

text: The quick brown fox jumps over the lazy dog.
rules:
  # In the report, only a request that meets the server's close after 5 idle seconds is reset.
  # Under HTTP/2 the whole connection must end, or the client would try it again.
  - {when: {reused: true}, faults: {cut: reset, http2: goaway, before: headers}}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
