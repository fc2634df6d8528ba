// Calls a gateway with the vendors' own clients. Takes the gateway's URL, a client's name, a key and the length of the answer,
// and prints what one streamed call came to.
import Anthropic from '@anthropic-ai/sdk';
import { BedrockRuntimeClient, ConverseStreamCommand } from '@aws-sdk/client-bedrock-runtime';
import { GoogleGenAI } from '@google/genai';
import { Ollama } from 'ollama';
import OpenAI from 'openai';

const [url, client, apiKey, output] = process.argv.slice(2);
const statuses = [];
const plainFetch = fetch;
globalThis.fetch = async (...request) => {
  const response = await plainFetch(...request);
  statuses.push(response.status);
  return response;
};
const headers = { 'X-Output': output, 'X-API-Key': apiKey };
const options = { apiKey, defaultHeaders: { 'X-Output': output } };
const openai = new OpenAI({ ...options, baseURL: `${url}/v1` });
const anthropic = new Anthropic({ ...options, baseURL: url });
const google = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: url, headers } });
const ollama = new Ollama({ host: url, headers });
const bedrock = new BedrockRuntimeClient({ endpoint: url, region: 'none', credentials: { accessKeyId: 'a', secretAccessKey: 'b' } });
bedrock.middlewareStack.add((next) => async (step) => {
  Object.assign(step.request.headers, headers);
  const result = await next(step);
  statuses.push(result.response.statusCode);
  return result;
}, { step: 'deserialize', priority: 'low' });
const call = { model: 'small', stream: true };
const messages = [{ role: 'user', content: 'Hello' }];
const [start, textOf] = {
  chat: [() => openai.chat.completions.create({ ...call, messages }), (chunk) => chunk.choices[0].delta.content],
  responses: [() => openai.responses.create({ ...call, input: 'Hello' }), (event) => event.delta],
  anthropic: [() => anthropic.messages.create({ ...call, messages, max_tokens: 4000 }), (event) => event.delta?.text],
  google: [() => google.models.generateContentStream({ model: 'm', contents: 'Hello' }), (chunk) => chunk.text],
  ollama: [() => ollama.chat({ ...call, messages }), (part) => part.message.content],
  bedrock: [
    async () => (await bedrock.send(new ConverseStreamCommand({ modelId: 'm', messages: [{ role: 'user', content: [{ text: 'Hello' }] }] }))).stream,
    (event) => event.contentBlockDelta,
  ],
}[client];

let words = 0;
let error = '';
try {
  for await (const event of await start()) {
    words += textOf(event) ? 1 : 0;
  }
} catch (thrown) {
  error = thrown.message;
}
bedrock.destroy();
console.log(JSON.stringify({ statuses, words, error }));
