description: The limit falls after a whole tool call, and the reason is `tool_calls`
symptom: An agent sees a spent budget, and throws away a call that it could have run.
tags: [tools, valid]
needs: {tools: true, max_tokens: 16}

parts:
  - tool_calls: {name: get_weather, arguments: {city: Paris}}
  - tokens: 2000
rules:
  - {when: {tool_result: true}, text: That is done.}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    tools: [{type: function, function: {name: get_weather, parameters: {type: object}}}]
    max_tokens: 16
    stream: true
    stream_options: {include_usage: true}
