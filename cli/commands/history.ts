import { recordAsText } from '../output/audit.ts';
import { painterFor } from '../output/colour.ts';
import { misspelling, readHistory } from '../records/history.ts';
import { configIfAny, type RecordOptions } from '../records/source.ts';

interface HistoryOptions extends RecordOptions {
  output: 'text' | 'json';
}

export async function historyCommand(options: HistoryOptions, name: string | undefined): Promise<number> {
  const config = await configIfAny(options);
  const records = await readHistory(options, config, name);
  const withSite = new Set(records.map(({ site }) => site)).size > 1;

  if (options.output === 'json') console.log(JSON.stringify({ apiVersion: 'pgwhy/v1', records }, null, 2));
  else if (records.length > 0)
    console.log(
      records.map((record) => recordAsText(record, painterFor(process.stdout), withSite)).join('\n'),
    );
  if (records.length > 0) return 0;
  const problem = await misspelling(options, config, name);
  if (problem ?? options.output === 'text') console.error(`pgwhy: ${problem ?? 'no records match'}`);
  return 0;
}
