import { incidentAsMarkdown, periodAsMarkdown } from '../output/reports.ts';
import { readIncident, readPeriod } from '../records/reports.ts';
import { ID } from '../records/select.ts';
import { configIfAny, type RecordOptions } from '../records/source.ts';

interface ReportOptions extends RecordOptions {
  until?: number;
  output: 'markdown' | 'json';
}

export async function reportCommand(options: ReportOptions, name: string | undefined): Promise<number> {
  const config = await configIfAny(options);
  const report =
    name && ID.test(name)
      ? await readIncident(options, config, name)
      : await readPeriod(options, config, name);
  if (options.output === 'json') console.log(JSON.stringify({ apiVersion: 'pgwhy/v1', ...report }, null, 2));
  else console.log('incident' in report ? incidentAsMarkdown(report) : periodAsMarkdown(report));
  return 0;
}
