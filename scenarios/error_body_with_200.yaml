description: A 200 whose body is only an error object
symptom: A benchmark records a success with no output.
source: https://github.com/kubernetes-sigs/inference-perf/issues/713
tags: [error, broken]

http:
  body: {error: {message: The model failed to generate., type: server_error}}

example:
  path: /v1/completions
  body:
    model: sim-model
    prompt: Hello
