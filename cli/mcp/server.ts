import { McpServer } from '@modelcontextprotocol/server';
import manifest from '../../package.json' with { type: 'json' };
import { NOTICE, type Session } from './tool.ts';
import { check } from './tools/check.ts';
import { diagnose } from './tools/diagnose.ts';
import { history } from './tools/history.ts';
import { incidents } from './tools/incidents.ts';

const TOOLS = [diagnose, check, incidents, history];

export function createServer(session: Session): McpServer {
  const server = new McpServer(
    { name: 'pgwhy', version: manifest.version },
    { instructions: `${manifest.description}. Every tool only reads. ${NOTICE}` },
  );
  for (const register of TOOLS) register(server, session);
  return server;
}
