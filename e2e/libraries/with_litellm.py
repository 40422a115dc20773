import sys

from litellm import completion

request = {"model": "openai/gpt-4.1", "messages": [{"role": "user", "content": "Hello"}]}
if "streamed" in sys.argv:
    for chunk in completion(**request, stream=True):
        print(chunk.choices[0].delta.content or "", end="")
else:
    print(completion(**request).choices[0].message.content)
