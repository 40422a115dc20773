description: A reply that never gives a finish reason
symptom: A client assumes `stop`, and cannot tell a whole reply from a cut one.
source: https://github.com/can1357/oh-my-pi/issues/9433
tags: [finish, broken]

text: The quick brown fox jumps over the lazy dog.
finish_reason: none

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
