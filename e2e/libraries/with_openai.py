import sys

from openai import OpenAI

create = OpenAI().chat.completions.create
request = {"model": "gpt-4.1", "messages": [{"role": "user", "content": "Hello"}]}
if "streamed" in sys.argv:
    for chunk in create(**request, stream=True):
        print(chunk.choices[0].delta.content or "", end="")
else:
    print(create(**request).choices[0].message.content)
