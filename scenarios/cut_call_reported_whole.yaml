description: The limit falls inside a call, yet the stream says `tool_calls`. Unary says `length`
symptom: A client runs a call whose arguments do not parse.
source: https://github.com/vllm-project/vllm/issues/53269
tags: [tools, broken]
needs: {stream: true, tools: true}

tool_calls: {name: write_file, arguments: {path: notes.txt, content: The quick brown fox jumps over the lazy dog.}}
cap: 20
rules:
  - {when: {tool_result: true}, text: That is done., cap: null}
  - {when: {stream: true}, finish_reason: tool_calls}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
