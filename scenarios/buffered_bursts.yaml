description: A gateway holds back headers and frames, then sends 65 at a time
symptom: Time to first token measures the gateway's buffer, not the model.
source: https://github.com/dstackai/dstack/issues/4269
tags: [timing, valid]
needs: {stream: true}

tokens: 150
timing: {itl: 2ms}  # 250ms in the report.
wire: {chunk: 65 frames, late_headers: true}

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
