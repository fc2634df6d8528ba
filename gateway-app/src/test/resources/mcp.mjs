// The official SDK of the Model Context Protocol. "serve" prints the port of a server with two tools.
// "call URL KEY MODE" runs a client, and prints what each of its steps came to.
import { createServer } from 'node:http';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { McpServer, createMcpHandler } from '@modelcontextprotocol/server';
import { z } from 'zod';

const [command, url, key, mode] = process.argv.slice(2);

function tools() {
  const server = new McpServer({ name: 'tools', version: '1' });
  for (const name of ['save', 'deep_research']) {
    server.registerTool(name, { inputSchema: z.object({ text: z.string() }) }, ({ text }) => ({
      content: [{ type: 'text', text: `${name} ${text.length}` }],
    }));
  }
  return server;
}

if (command === 'serve') {
  const server = createServer(toNodeHandler(createMcpHandler(tools)));
  server.listen(0, '127.0.0.1', () => console.log(server.address().port));
} else {
  const client = new Client({ name: 'drill', version: '1' }, { versionNegotiation: { mode: mode === 'legacy' ? mode : { pin: mode } } });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { 'X-API-Key': key } } }));
  console.log((await client.listTools()).tools.map((tool) => tool.name).join(' '));
  for (const [name, size] of [['save', 1 << 20], ['deep_research', 1], ['deep_research', 2], ['deep_research', 3], ['save', 4]]) {
    const result = await client.callTool({ name, arguments: { text: 'x'.repeat(size) } });
    console.log(`${result.isError ? 'error: ' : ''}${result.content[0].text}`);
  }
  await client.close();
}
