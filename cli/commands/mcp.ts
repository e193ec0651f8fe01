import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { messageOf } from '../../shared/core/text/plain.ts';
import { loadConfig } from '../../shared/platform/config/load.ts';
import { createServer } from '../mcp/server.ts';
import type { RecordOptions } from '../records/source.ts';

/** The process lives on until the client closes standard input. */
export async function mcpCommand(options: RecordOptions): Promise<number> {
  const config = await loadConfig(options.config);
  serveStdio(() => createServer({ options, config }), {
    onerror: (error) => console.error(`pgwhy: ${messageOf(error)}`),
  });
  return 0;
}
