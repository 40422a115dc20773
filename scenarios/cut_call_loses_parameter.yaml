description: The limit falls inside a long argument, and `input` has only the finished ones
symptom: A client runs the call, gets a missing-parameter error, and retries for ever.
source: https://github.com/anthropics/claude-code/issues/45436
tags: [tools, valid]
needs: {protocol: messages, tools: true, max_tokens: 22}

dialect: anthropic
tool_calls: {name: write_file, arguments: {file_path: notes.txt, content: The quick brown fox jumps over the lazy dog.}}
rules:
  - {when: {tool_result: true}, text: That is done.}

example:
  path: /v1/messages
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    max_tokens: 22
