version: 1
rules:
  - name: exchange 1
    when:
      method: POST
      path: /v1/chat/completions
      body:
        /model: m
        /messages: [{role: user, content: Hi}]
      exact: true
    http:
      status: 200
      headers: {content-type: text/event-stream, date: null, server: null}
      body:
        - |+
          data: {"choices":[{"delta":{"content":"Café"}}]}

        - |+
          data: [DONE]

# Blank lines in a body are part of it.
