description: The first frame has filter results and no choices, as on Azure
symptom: "`choices[0]` raises IndexError."
source: https://github.com/AbanteAI/archive-old-cli-mentat/issues/429
tags: [frames, valid]
needs: {protocol: chat, stream: true}

text: The quick brown fox jumps over the lazy dog.
faults:
  - before: frame
    insert:
      id: ""
      object: ""
      created: 0
      model: ""
      choices: []
      prompt_filter_results:
        - prompt_index: 0
          content_filter_results:
            hate: {filtered: false, severity: safe}
            self_harm: {filtered: false, severity: safe}
            sexual: {filtered: false, severity: safe}
            violence: {filtered: false, severity: safe}
rules:
  - {name: a unary reply has no frames, when: {stream: false}, faults: []}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
