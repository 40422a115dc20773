description: Status 529 with `x-should-retry` and no `Retry-After`
symptom: A client sees a generic server error, and does not back off.
source: https://github.com/anthropics/anthropic-sdk-typescript/issues/616
tags: [status, valid]
needs: {protocol: messages}

dialect: anthropic
http: {status: 529, message: Overloaded, headers: {x-should-retry: "true"}}

example:
  path: /v1/messages
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    max_tokens: 1024
    stream: true
