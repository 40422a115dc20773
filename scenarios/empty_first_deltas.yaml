description: Two frames with empty content come before the first text
symptom: A client takes an empty delta for a token, or for the end.
source: https://github.com/vllm-project/vllm/issues/13087
tags: [frames, valid]
needs: {stream: true}

text: ["", "", The, " quick", " brown", " fox", .]

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
    stop: [END]
