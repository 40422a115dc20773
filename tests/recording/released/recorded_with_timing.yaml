version: 1
rules:
  - name: exchange 1
    when:
      method: POST
      path: /v1/chat/completions
      body:
        /model: sim-model
        /messages: [{role: user, content: retry}]
        /stream: true
        /stream_options: {include_usage: true}
      exact: true
    times: 1
    http:
      status: 429
      headers: {retry-after: "1", date: null, server: null, content-type: null}
      body: "{\"error\":{\"message\":\"slow down\"}}"
    timing: {gaps: [0.0]}
    faults: [{stall: 0.0012, before: headers}]
  - name: exchange 2
    when:
      method: POST
      path: /v1/chat/completions
      body:
        /model: sim-model
        /messages: [{role: user, content: retry}]
        /stream: true
        /stream_options: {include_usage: true}
      exact: true
    http:
      status: 200
      headers: {content-type: text/event-stream, date: null, server: null}
      body:
        - {base64: "ZGF0YTogY2Fmww=="}
        - {base64: "qQ0KDQo="}
        - |+
          data: [DONE]

    timing: {gaps: [0.0, 0.0, 0.0]}
  - name: exchange 3
    when:
      method: POST
      path: /v1/chat/completions
      body:
        /model: sim-model
        /messages: [{role: user, content: cut}]
        /stream: true
        /stream_options: {include_usage: true}
      exact: true
    http:
      status: 200
      headers: {content-type: text/event-stream, date: null, server: null}
      body:
        - |+
          data: {"a":1}

    timing: {gaps: [0.0]}
    faults: [{cut: close, after: frame -1}]
  - name: exchange 4
    when:
      method: POST
      path: /v1/chat/completions
      body:
        /model: sim-model
        /messages: [{role: user, content: short}]
        /stream: false
      exact: true
    http:
      status: 200
      headers: {date: null, server: null, content-type: null, content-length: "9"}
      body: [abc]
    timing: {gaps: [0.0002]}
    faults: [{cut: close, after: frame -1}]
  - name: exchange 5
    when:
      method: POST
      path: /v1/chat/completions
      body:
        /model: sim-model
        /messages: [{role: user, content: unframed}]
        /stream: true
        /stream_options: {include_usage: true}
      exact: true
    http:
      status: 200
      headers: {date: null, server: null, content-type: null, content-length: null, transfer-encoding: null}
      body: [abc]
    timing: {gaps: [0.0]}
  - name: exchange 6
    when:
      method: POST
      path: /v1/chat/completions
      body:
        /model: sim-model
        /messages: [{role: user, content: nothing}]
        /stream: true
        /stream_options: {include_usage: true}
      exact: true
    http:
      status: 200
      headers: {date: null, server: null, content-type: null, content-length: null, transfer-encoding: null}
      body: []
    faults: [{cut: close, before: headers}]
  - name: exchange 7
    when:
      method: POST
      path: /v1/chat/completions
      body:
        /model: sim-model
        /messages: [{role: user, content: gzip}]
        /stream: false
      exact: true
    http:
      status: 200
      headers: {content-encoding: gzip, date: null, server: null, content-type: null, content-length: "27"}
      body: [{base64: "H4sIAAAAAAACA6tWSlSyMqwFAK+sG1YHAAAA"}]
    timing: {gaps: [0.0]}
    faults: [{stall: 0.001, before: headers}]
  - name: exchange 8
    when:
      method: POST
      path: /v1/chat/completions
      body:
        /model: sim-model
        /messages: [{role: user, content: echo}]
        /stream: false
      exact: true
    http:
      status: 401
      headers: {content-type: application/json, date: null, server: null}
      body: "{\"error\":\"bad key *************\"}"
    timing: {gaps: [0.0]}
  - name: exchange 9
    when:
      method: POST
      path: "/v1beta/models/g:streamGenerateContent"
      body:
        /contents:
          - parts: [{text: Hi}]
      exact: true
    times: 1
    http:
      status: 200
      headers: {content-type: text/event-stream, date: null, server: null}
      body: ["data: {\"candidates\":[]}\r\n\r\n"]
    timing: {gaps: [0.0]}
  - name: exchange 10
    when:
      method: POST
      path: "/v1beta/models/g:streamGenerateContent"
      body:
        /contents:
          - parts: [{text: Hi}]
      exact: true
    http:
      status: 200
      headers: {content-type: application/json, date: null, server: null}
      body: "[{\"candidates\":[]}]"
    timing: {gaps: [0.0]}
  - name: exchange 11
    when:
      method: POST
      path: /api/chat
      body:
        /model: m
        /messages: [{role: user, content: Hi}]
      exact: true
    http:
      status: 200
      headers: {content-type: application/x-ndjson, date: null, server: null}
      body:
        - |
          {"done":false}
        - |
          {"done":true}
    timing: {gaps: [0.0, 0.0]}
  - name: exchange 12
    when:
      method: POST
      path: "/model/a:b/converse-stream"
      body: {/messages: []}
      exact: true
    http:
      status: 200
      headers: {content-type: application/vnd.amazon.eventstream, date: null, server: null}
      body:
        - base64: "AAAAdgAAAFKW1freCzpldmVudC10eXBlBwAMbWVzc2FnZVN0YXJ0DTpjb250ZW50LXR5cGUHABBhcHBsaWNhdGlvbi9qc29uDTptZXNzYWdlLXR5cGUHAAVldmVudHsicm9sZSI6ImFzc2lzdGFudCJ9b6jFmQ=="
    timing: {gaps: [0.0]}
  - name: exchange 13
    when:
      method: POST
      path: /openai/deployments/d/chat/completions
      body:
        /model: m
        /messages: [{role: user, content: Hi}]
      exact: true
    http:
      status: 200
      headers: {content-type: application/json, date: null, server: null}
      body: "{\"choices\":[]}"
    timing: {gaps: [0.0]}
  - name: exchange 14
    when: {method: DELETE, path: /v1/files/f, exact: true}
    http:
      status: 204
      headers: {date: null, server: null, content-type: null, content-length: null, transfer-encoding: null}
      body: []
# Blank lines in a body are part of it.
