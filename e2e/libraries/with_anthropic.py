import sys

from anthropic import Anthropic

messages = Anthropic().messages
request = {
    "model": "claude-sonnet-5-5",
    "max_tokens": 1024,
    "messages": [{"role": "user", "content": "Hello"}],
}
if "streamed" in sys.argv:
    with messages.stream(**request) as stream:
        for text in stream.text_stream:
            print(text, end="")
else:
    print("".join(block.text for block in messages.create(**request).content if block.type == "text"))
