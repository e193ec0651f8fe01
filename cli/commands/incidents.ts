import { plain } from '../../shared/core/text/plain.ts';
import { painterFor } from '../output/colour.ts';
import { incidentsAsText } from '../output/incidents.ts';
import { doubtsAbout, readIncidents } from '../records/incidents.ts';
import { configIfAny, type RecordOptions } from '../records/source.ts';

interface IncidentsOptions extends RecordOptions {
  output: 'text' | 'json';
}

/** A longer list is for a program, which gets it sooner without indentation. */
const READ_BY_PEOPLE = 1000;

export async function incidentsCommand(options: IncidentsOptions, name: string | undefined): Promise<number> {
  const config = await configIfAny(options);
  const list = await readIncidents(options, config, name);
  const notes = doubtsAbout(list, config);
  const indent = list.incidents.length > READ_BY_PEOPLE ? undefined : 2;
  if (options.output === 'json')
    console.log(JSON.stringify({ apiVersion: 'pgwhy/v1', ...list }, null, indent));
  else if (list.incidents.length > 0) console.log(incidentsAsText(list, painterFor(process.stdout)));
  else notes.unshift(options.since === undefined ? 'no incident is open' : 'no incident in that time');
  if (notes.length > 0) console.error(`pgwhy: ${plain(notes.join('; '))}`);
  return 0;
}
