description: A good tool call has an empty id, and the reason is `stop`
symptom: A framework never runs the call.
source: https://github.com/microsoft/autogen/issues/4878
tags: [tools, broken]
needs: {tools: true}

tool_calls: {name: get_weather, arguments: {city: Paris}, id: ""}
finish_reason: stop
rules:
  - {when: {tool_result: true}, text: That is done., finish_reason: null}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
