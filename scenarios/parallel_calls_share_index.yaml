description: Three whole calls, one per frame, all with index 0
symptom: A client glues them into one call with three names and three JSON objects.
source: https://github.com/NousResearch/hermes-agent/pull/3468
tags: [tools, broken]
needs: {protocol: chat, stream: true, tools: true}

tool_calls:
  - {name: get_weather, arguments: {city: Paris}}
  - {name: get_weather, arguments: {city: Lima}}
  - {name: get_weather, arguments: {city: Oslo}}
frames: {calls: whole}
faults:
  - {set: {/choices/0/delta/tool_calls/0/index: 0}, at: tool}
rules:
  - {when: {tool_result: true}, text: That is done., faults: []}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
