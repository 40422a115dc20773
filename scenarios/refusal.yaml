description: The model declines. Its words come as a refusal, and there is no text
symptom: The stream looks empty, so an agent pays for three retries and never shows the refusal.
source: https://github.com/NousResearch/hermes-agent/pull/91181
tags: [shape, valid]
edition: 3
needs: {protocol: [chat, messages, responses]}

refusal: I cannot help with that request.

example:
  path: /v1/responses
  body:
    model: sim-model
    input: Hello
    stream: true
