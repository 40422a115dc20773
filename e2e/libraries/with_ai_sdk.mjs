import { openai } from "@ai-sdk/openai";
import { generateText, streamText } from "ai";

const request = { model: openai("gpt-4.1"), prompt: "Hello" };
if (process.argv.includes("streamed")) {
  for await (const text of streamText(request).textStream) process.stdout.write(text);
} else {
  console.log((await generateText(request)).text);
}
