// Calls a gateway with the vendors' own clients. Takes the gateway's URL, a client's name, a key and the length of the answer,
// and prints what one streamed call came to.
import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';

const [url, client, apiKey, output] = process.argv.slice(2);
const statuses = [];
const options = {
  apiKey,
  defaultHeaders: { 'X-Output': output },
  fetch: async (...request) => {
    const response = await fetch(...request);
    statuses.push(response.status);
    return response;
  },
};
const openai = new OpenAI({ ...options, baseURL: `${url}/v1` });
const anthropic = new Anthropic({ ...options, baseURL: url });
const call = { model: 'small', stream: true };
const messages = [{ role: 'user', content: 'Hello' }];
const [start, textOf] = {
  chat: [() => openai.chat.completions.create({ ...call, messages }), (chunk) => chunk.choices[0].delta.content],
  responses: [() => openai.responses.create({ ...call, input: 'Hello' }), (event) => event.delta],
  anthropic: [() => anthropic.messages.create({ ...call, messages, max_tokens: 4000 }), (event) => event.delta?.text],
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
console.log(JSON.stringify({ statuses, words, error }));
