description: SGLang holds after 5 tokens until the test posts to /pause_generation
symptom: A rollout client keeps the partial text as a finished answer, or never resumes it.
tags: [abort, broken, hangs]
needs: {pause: true}

dialect: sglang
text: The quick brown fox jumps over the lazy dog.
resume: true
faults:
  - {hold: mid, after: token 5}

example:
  path: /generate
  body:
    text: "Finish the sentence:"
    sampling_params: {max_new_tokens: 64}
    stream: true
