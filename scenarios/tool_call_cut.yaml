description: "The limit falls inside a tool call: `length`, with partial arguments"
symptom: An agent parses half the arguments, or runs the tool without them.
tags: [tools, valid]
needs: {tools: true}

# The cap cuts the call even for a request with a large budget.
cap: 15
tool_calls:
  - name: get_weather
    arguments: {city: Paris, country: France, unit: celsius, days: 7}
rules:
  - {when: {tool_result: true}, text: That is done., cap: null}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    tools: [{type: function, function: {name: get_weather, parameters: {type: object}}}]
    max_tokens: 16
    stream: true
    stream_options: {include_usage: true}
