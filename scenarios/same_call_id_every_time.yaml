description: Every tool call, in every reply, has the same id
symptom: A client discards later tool results as duplicates.
source: https://github.com/NousResearch/hermes-agent/issues/70724
tags: [tools, broken]
needs: {tools: true}

tool_calls: {name: get_weather, arguments: {city: Paris}, id: Qm4ZtK8vR2xN7cLpW5yHd9sFb3JgT6aE}
rules:
  - {when: {tool_result: true}, text: That is done.}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
