description: A content filter's frame has a choice with no `delta`, as on Azure
symptom: "`delta.content` raises AttributeError."
source: https://github.com/microsoft/promptflow/issues/4000
tags: [frames, valid]
needs: {protocol: chat, stream: true}

text: The quick brown fox jumps over the lazy dog.
faults:
  - after: text 4
    insert:
      id: ""
      object: ""
      created: 0
      model: ""
      choices:
        - index: 0
          finish_reason: null
          content_filter_offsets: {check_offset: 19, start_offset: 0, end_offset: 19}
          content_filter_results:
            hate: {filtered: false, severity: safe}
            self_harm: {filtered: false, severity: safe}
            sexual: {filtered: false, severity: safe}
            violence: {filtered: false, severity: safe}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
