description: With no `stream` key, the JSON body is typed as a stream and has `[DONE]` behind it
symptom: The body does not parse as JSON.
source: https://github.com/decolua/9router/issues/3492
tags: [framing, broken]
needs: {stream: false}

text: The quick brown fox jumps over the lazy dog.
rules:
  - when: {body: {/stream: null}}
    http: {headers: {content-type: text/event-stream}}
    faults:
      - {insert: "data: [DONE]\n\n", after: frame}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
