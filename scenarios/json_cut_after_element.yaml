description: The limit ends a JSON answer inside an array, just after a whole element
symptom: A framework closes the brackets itself, and returns the short list as a whole object.
source: https://github.com/mastra-ai/mastra/issues/24442
tags: [budget, valid]
edition: 3
needs: {max_tokens: 21}

json: {name: Bo, items: [fig, kale, leek, lime]}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    response_format: {type: json_object}
    max_tokens: 21
