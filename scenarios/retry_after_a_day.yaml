description: A 429 that asks for a wait of 24 hours
symptom: A client obeys the header, and seems to hang.
source: https://github.com/Azure/azure-sdk-for-java/pull/42696
tags: [status, valid]

http: {status: 429, headers: {retry-after: 86400}}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
