description: A proxy answers 504 with an HTML page
symptom: A client shows raw HTML as the error, or fails to parse it as JSON.
source: https://github.com/etalab-ia/OpenGateLLM/issues/116
tags: [status, valid]

http:
  status: 504
  headers: {server: nginx/1.27.0, content-type: text/html}
  body: |
    <html>
    <head><title>504 Gateway Time-out</title></head>
    <body>
    <center><h1>504 Gateway Time-out</h1></center>
    <hr><center>nginx/1.27.0</center>
    </body>
    </html>

example:
  body:
    model: sim-model
    messages: [{role: user, content: Hello}]
    stream: true
