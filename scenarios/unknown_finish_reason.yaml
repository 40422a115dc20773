description: A natural end is reported as `eos_token`
symptom: A typed client refuses the whole reply.
source: https://github.com/huggingface/text-generation-inference/pull/2344
tags: [finish, broken]

text: The quick brown fox jumps over the lazy dog.
finish_reason: eos_token

example:
  path: /v1/completions
  body:
    model: sim-model
    prompt: Hello
