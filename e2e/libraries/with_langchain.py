import sys

from langchain_openai import ChatOpenAI

model = ChatOpenAI(model="gpt-4.1")
if "streamed" in sys.argv:
    for chunk in model.stream("Hello"):
        print(chunk.text, end="")
else:
    print(model.invoke("Hello").text)
