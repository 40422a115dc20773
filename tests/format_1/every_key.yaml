version: 1
description: Every key of format 1
tags: [shape, valid]
symptom: None.
source: https://example.com/report
example: {path: /v1/completions, body: {prompt: Hi}}
dialect: vllm
models: [a, b]
context: 4096
api_key: key
seed: 7
max_running: 2
max_waiting: 3
reasoning: [Let, " me"]
reasoning_tokens: {min: 2, max: 5}
text: 42
tokens: 9
loop: false
tool_calls: {name: f, arguments: {a: 1}, id: call_1}
cap: 100
finish_reason: stop
ignore: [ignore_eos, max_tokens, min_tokens, stop, stream, n]
resume: true
count_special: true
usage: {prompt_tokens: 1, completion_tokens: 2, reasoning_tokens: 3, cached_tokens: 4}
frames: {tokens_per_frame: part, finish: own, usage: every, reasoning: closing_tag, calls: whole, cumulative: false}
timing: {ttft: 1ms, itl: 0.001, jitter: 0.1, prefill: 5us, slowdown: 0.5}
wire: {eol: crlf, data_space: false, event: false, chunk: 2 frames, gzip: accepted, ascii: true, late_headers: true}
http: {status: 200, headers: {x-a: 1, date: null}}
faults:
  - {stall: 1s, before: finish, keepalive: 100ms, ping: {type: ping}}
  - {hold: mid, after: token 2}
  - {drop: done}
  - {repeat: finish, with: {/a: 1}}
  - {insert: ": hello\n\n", after: start}
  - {set: {/choices: null}, at: usage}
  - {unset: /id, at: frame -1}
  - {split: 1ms, in: text 1}
  - {cut: reset, after: byte 500, grace: 1ms}
rules:
  - name: all conditions
    times: 2
    when:
      protocol: [chat, messages]
      model: a
      stream: true
      headers: {x-b: 2}
      contains: Hi
      regex: ^H
      tool_result: f
      turn: 2
      body: {/n: 2}
      exact: false
      nth: 1
      every: 2
      chance: 0.5
    choices:
      - {parts: [{text: a}, {reasoning: b}], faults: {abort: true, after: token 1}}
      - {tokens: 3, cap: 2, finish_reason: none}
  - faults: {error: {message: m, type: t, status: 503, fatal: true}, after: token 1}
    usage: none
  - when: {path: /health, method: GET}
    http: {status: 503, message: down}
    wire: {missing: 5}
    timing: {gaps: [1ms]}
