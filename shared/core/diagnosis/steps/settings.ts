// PostgreSQL's parameters.
import type { Fix } from '../../model/diagnosis.ts';
import { advised, afterEditing, changeSpec, ifEdited, type Trouble } from './spec.ts';

const NAME = String.raw`([A-Za-z_]\w{0,62}(?:\.[A-Za-z_]\w{0,62})?)`;
const UNKNOWN = new RegExp(`(?:unrecognized|invalid) configuration parameter (?:name )?"${NAME}"`);
const BAD_VALUE = new RegExp(`parameter "${NAME}"|"?\\b((?:min|max)_wal_size)"? must be at least`);
const TOO_LOW = new RegExp(
  `\\b${NAME} = \\d{1,10} is a lower setting than on the (?:master|primary) server\\W{1,3}(?:where )?its value was (\\d{1,10})`,
);
/** Errors that name no value, and the parameter that lifts each. */
const REQUIRED: [RegExp, name: string, value: string][] = [
  [/huge pages not supported/, 'huge_pages', 'off'],
  [/logical replication slot "\w{1,64}" exists, but "?wal_level/, 'wal_level', 'logical'],
  [/requires "?wal_level|exists, but "?wal_level|when "?wal_level"? is/, 'wal_level', 'replica'],
  [/too many replication slots active/, 'max_replication_slots', '<VALUE>'],
  [/must be less than "?max_connections|could not create semaphores/, 'max_connections', '<VALUE>'],
  [/could not create shared memory segment/, 'shared_buffers', '<VALUE>'],
];

export function correctParameter(trouble: Trouble): Fix[] {
  const { line, advice, instance, database } = trouble;
  const set = (text: string, parameters: Record<string, string | null>): Fix =>
    changeSpec(database, text, { parameters });
  // PostgreSQL prints its own spelling of a name, such as TimeZone, whatever the spec has.
  const without = (name: string): Record<string, null> => ({ [name]: null, [name.toLowerCase()]: null });
  const then = afterEditing(instance, database);

  const [, low, needed] = TOO_LOW.exec(line) ?? [];
  if (low && needed)
    return [
      set(`Raise ${low} to ${needed}, as on the server that wrote the WAL.`, { [low]: needed }),
      ...then,
    ];

  const unknown = UNKNOWN.exec(line)?.[1];
  if (unknown) return [set(`Remove ${unknown}, which PostgreSQL does not know.`, without(unknown)), ...then];

  const [, quoted, size] = BAD_VALUE.exec(line) ?? [];
  const name = quoted ?? size;
  if (name)
    return [
      set(`Remove ${name}, so that it has its default.`, without(name)),
      set(`Or give ${name} a value that PostgreSQL accepts.`, { [name]: '<VALUE>' }),
      ...then,
    ];

  const [, required, value] = REQUIRED.find(([pattern]) => pattern.test(line)) ?? [];
  if (required && value)
    return [set(advice ?? `Set ${required} as the log asks.`, { [required]: value }), ...then];

  const any = { '<PARAMETER>': '<VALUE>' };
  return advice
    ? [...advised(trouble), set('If a parameter is at fault, set it.', any), ...ifEdited(instance, database)]
    : [set('Correct the parameter that the log names.', any), ...then];
}

export function doWithoutHugePages({ instance, database }: Trouble): Fix[] {
  const off = changeSpec(database, 'Have PostgreSQL do without huge pages.', {
    parameters: { huge_pages: 'off' },
  });
  const limits = { 'hugepages-2Mi': '<SIZE>' };
  // initdb tries huge pages before any parameter applies.
  const isInitdb = instance?.setup?.purpose === 'create' && instance.setup.state !== 'complete';
  return [
    ...(isInitdb ? [] : [off]),
    changeSpec(
      database,
      `${isInitdb ? 'Give' : 'Or give'} the pod huge pages, a little more than shared_buffers. It must ask for CPU or memory too.`,
      { resources: { requests: limits, limits } },
    ),
    ...(isInitdb
      ? [
          changeSpec(database, 'Or keep it on nodes that have no huge pages.', {
            nodeSelector: { '<LABEL>': '<VALUE>' },
          }),
        ]
      : []),
    ...afterEditing(instance, database),
  ];
}
