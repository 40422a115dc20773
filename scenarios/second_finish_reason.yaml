description: "`tool_calls` is followed by one more frame that says `stop`"
symptom: A client that keeps the last reason never runs the call.
source: https://github.com/ai-dynamo/dynamo/issues/4153
tags: [finish, broken]
needs: {protocol: chat, stream: true, tools: true}

tool_calls: {name: get_weather, arguments: {city: Paris}}
frames: {calls: whole, finish: last_token}
faults:
  - repeat: finish
    with: {/choices/0/delta: {content: null}, /choices/0/finish_reason: stop}
rules:
  - {when: {tool_result: true}, text: That is done., faults: []}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
