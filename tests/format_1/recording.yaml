version: 1
rules:
  - name: exchange 1
    when: {method: POST, path: /v1/completions, body: {/model: m, /prompt: Hi, /stream: true}, exact: true}
    http:
      status: 200
      headers: {content-type: text/event-stream, date: null, server: null}
      body:
        - {base64: "ZGF0YTogY2Fmww=="}
        - {base64: qQoK}
        - |+
          data: two

    timing: {gaps: [0.001, 0.001, 0.001]}
    faults: [{stall: 0.002, before: headers}, {cut: reset, after: frame -1}]
