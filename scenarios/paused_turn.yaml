description: The turn pauses before its second web search has run, with the reason `pause_turn`
symptom: A client takes the turn for finished and adds to the conversation, which gets a 400.
source: https://github.com/anthropics/anthropic-sdk-python/issues/961
tags: [finish, valid]
edition: 3
needs: {protocol: messages, server_tools: true}

dialect: anthropic
parts:
  - text: I will look that up.
  - server_tools:
      - {name: web_search, input: {query: weather in Paris}, result: []}
      - {name: web_search, input: {query: weather in Lima}}
rules:
  - {when: {turn: 2}, text: It is sunny in both.}

example:
  path: /v1/messages
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    tools: [{type: web_search_20250305, name: web_search}]
    max_tokens: 1024
