description: The body ends cleanly inside the reasoning, with no terminal event
symptom: A client sees neither an error nor a result, and the tool call never comes.
source: https://github.com/ollama/ollama/issues/17118
tags: [transport, broken]
needs: {tools: true}

reasoning: The user wants the weather, so I call the tool.
tool_calls: {name: get_weather, arguments: {city: Paris}}
faults:
  - {cut: clean, after: token 5}
rules:
  - {when: {tool_result: true}, text: That is done., faults: []}

example:
  path: /v1/responses
  body:
    model: sim-model
    input: Hello
    stream: true
