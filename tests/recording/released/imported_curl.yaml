version: 1
rules:
  - name: exchange 1
    http:
      status: 200
      headers: {content-type: text/event-stream, date: null, server: null}
      body:
        - |+
          data: {"choices":[{"delta":{"content":"Café"}}]}

    faults: [{cut: close, after: frame -1}]
# Blank lines in a body are part of it.
