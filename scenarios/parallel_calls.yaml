description: Three tool calls in one reply, each with its own id
symptom: A client that expects one call runs the first or the last, and drops the others.
tags: [tools, valid]
edition: 2
needs: {tools: true}

tool_calls:
  - {name: get_weather, arguments: {city: Paris}}
  - {name: get_weather, arguments: {city: Lima}}
  - {name: get_weather, arguments: {city: Oslo}}
rules:
  - {when: {tool_result: true}, text: That is done.}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    tools: [{type: function, function: {name: get_weather, parameters: {type: object}}}]
    stream: true
