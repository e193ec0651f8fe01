// Settings that can outgrow the memory limit or the volume.
import { parseQuantity } from '../../diagnosis/quota/quantity.ts';
import { memoize } from '../../text/memoize.ts';
import { formatBytes, MiB } from '../../text/size.ts';
import { bytesOf } from '../postgres/parameters.ts';
import type { Risk } from '../risk.ts';
import type { Subject } from '../subject.ts';
import { edit, field, patchAt, quoted, risk } from '../wording.ts';
import { PARAMETERS } from './configuration.ts';

const sizeOf = memoize(bytesOf);

function bytesIn(quantity: string | undefined): number {
  return Number((parseQuantity(quantity) ?? 0n) / 1000n);
}

function inMB(bytes: number): string {
  return `${Math.max(1, Math.floor(bytes / MiB))}MB`;
}

export function memoryOvercommitted(subject: Subject): Risk[] {
  const { parameters, limits, sharedBuffers } = subject.design;
  const limit = bytesIn(limits.memory);
  if (!limit) return [];
  const [buffers, work, maintenance] = ['shared_buffers', 'work_mem', 'maintenance_work_mem'].map((name) =>
    sizeOf(name, parameters[name]),
  );
  const connections = Number(parameters.max_connections) || 100;
  // Huge pages do not count against the memory limit.
  const hasHugePages = Object.keys(limits).some((name) => name.startsWith('hugepages-'));
  const shared = hasHugePages ? 0 : (buffers ?? sharedBuffers);
  const spare = limit - shared;
  const over = (level: 'high' | 'medium', name: string, when: string, need: number, fits: number): Risk[] => [
    risk(subject, 'MemoryOvercommitted', {
      level,
      summary: `${when}, PostgreSQL needs ${formatBytes(need)} and its limit is ${formatBytes(limit)}. The kernel would kill it, and every session with it.`,
      evidence: [
        field(
          subject,
          PARAMETERS,
          `shared_buffers ${formatBytes(shared)}, work_mem ${formatBytes(work ?? 4 * MiB)}, max_connections ${connections}${maintenance ? `, maintenance_work_mem ${formatBytes(maintenance)}` : ''}`,
        ),
      ],
      fix: [
        edit(
          subject,
          name === 'shared_buffers' ? 'disruptive' : 'change',
          `Lower ${name}.`,
          patchAt([...PARAMETERS, name], inMB(fits)),
        ),
        edit(
          subject,
          'disruptive',
          'Or raise the limit.',
          patchAt(['spec', 'resources', 'limits', 'memory'], `${Math.ceil((need * 1.25) / MiB)}Mi`),
        ),
      ],
      path: name in parameters ? [...PARAMETERS, name] : ['spec', 'resources', 'limits', 'memory'],
    }),
  ];

  if (spare <= 0) return over('high', 'shared_buffers', 'Once shared_buffers has filled', shared, limit / 4);
  // All sessions seldom sort at once, and PostgreSQL's defaults are no ground for an alarm.
  const busy = Math.ceil(connections / 2);
  const sorting = busy * (work ?? 4 * MiB);
  const isTuned = work !== undefined || connections > 100 || shared > limit * 0.75;
  if (sorting > spare && isTuned) {
    const when = `If ${busy} of its ${connections} connections each use work_mem once`;
    const level = work && work > spare ? 'high' : 'medium';
    return spare / busy < MiB && shared > limit / 2
      ? over(level, 'shared_buffers', when, shared + sorting, limit / 4)
      : over(level, 'work_mem', when, shared + sorting, spare / connections);
  }
  return maintenance && maintenance > spare
    ? over('medium', 'maintenance_work_mem', 'When it builds a large index', shared + maintenance, spare / 4)
    : [];
}

export function unboundedSlots(subject: Subject): Risk[] {
  const { slots, parameters, volumes, major } = subject.design;
  const name = 'max_slot_wal_keep_size';
  const given = parameters[name];
  const bound = sizeOf(name, given);
  const hasTimeout = parseFloat(parameters.idle_replication_slot_timeout ?? '0') > 0;
  if (!slots || hasTimeout || (major ?? 13) < 13 || (given !== undefined && bound === undefined)) return [];
  const size = bytesIn(volumes.find(({ holdsWal }) => holdsWal)?.spec.resources?.requests?.storage);
  const isBounded = bound !== undefined && bound >= 0;
  if (isBounded && (!size || bound < size)) return [];
  const path = [...PARAMETERS, name];
  const limit = isBounded ? `${name} is no less than the volume` : `${name} sets no limit`;
  return [
    risk(subject, 'UnboundedSlots', {
      level: 'medium',
      summary: `A consumer that stays away would fill the primary's ${size ? `${formatBytes(size)} ` : ''}volume with WAL and stop it, because ${slots.why} and ${limit}.`,
      evidence: [field(subject, path, given === undefined ? 'not set' : quoted(given))],
      fix: [
        edit(
          subject,
          'change',
          'Limit the WAL that a slot keeps. A consumer that falls further behind must catch up from the archive, or be rebuilt.',
          patchAt(path, size ? inMB(size / 4) : '<SIZE>'),
        ),
      ],
      path: given === undefined ? slots.path : path,
    }),
  ];
}
