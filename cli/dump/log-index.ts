// Matches saved log files to pods, by file name and folder.
import type { RawObject } from '../../shared/core/model/objects.ts';
import { labellingOf, OPERATORS, operatorSettings } from '../../shared/core/operators/operators.ts';
import { partsOf, type SavedFile } from './files.ts';

interface SavedPod extends RawObject {
  spec?: { containers?: ({ name?: unknown } | null)[] } | null;
  status?: { phase?: unknown } | null;
}

export interface SavedLogs {
  /** By name, without its folder and its extension, and with hyphens between its parts. */
  files: Map<string, SavedFile[]>;
  pods: Map<string, { source: string; pod: SavedPod }[]>;
}

const isOperators = (name: string): boolean =>
  /(?:^|-)operator(?:-|$)/.test(name) || OPERATORS.some(({ ownLog }) => ownLog.podName.test(name));

export function indexLogs(files: SavedFile[], objects: { source: string; object: RawObject }[]): SavedLogs {
  const logs: SavedLogs = { files: new Map(), pods: new Map() };
  const add = <Value>(map: Map<string, Value[]>, key: string, value: Value): unknown =>
    map.get(key)?.push(value) ?? map.set(key, [value]);
  for (const file of files)
    add(
      logs.files,
      keyOf(
        partsOf(file.name)
          .at(-1)
          ?.replace(/\.\w+$/, '') ?? '',
      ),
      file,
    );
  for (const { source, object } of objects) {
    const pod = object as SavedPod;
    if (typeof pod.metadata?.name === 'string' && pod.spec?.containers)
      add(logs.pods, keyOf(pod.metadata.name), { source, pod });
  }
  return logs;
}

function keyOf(name: string): string {
  return name.replace(/[._]/g, '-').replace(/-logs?$/, '');
}

export const NOT_THERE = 'it is not in the input';

/** The files that hold a container's log, the previous run's first; a string says why there are none. */
export function filesOf(
  logs: SavedLogs,
  { pod, container }: { pod: string; container?: string },
  namespace: string | undefined,
): SavedFile[] | string {
  const namesakes = logs.pods.get(keyOf(pod)) ?? [];
  const namespaceOf = (saved: SavedPod): string => saved.metadata?.namespace ?? 'default';
  const wanted = namespace ?? (namesakes[0] && namespaceOf(namesakes[0].pod));
  const own = namesakes.filter((namesake) => namespaceOf(namesake.pod) === wanted);
  const others = namesakes.filter((namesake) => namespaceOf(namesake.pod) !== wanted);

  // A log belongs to the pod that was saved nearest to it, or whose namespace names its folder.
  const claim = (file: SavedFile, pods: typeof namesakes): number =>
    Math.max(
      -1,
      ...pods.map(
        ({ source, pod: saved }) =>
          2 * sharedFolders(file.name, source) + Number(partsOf(file.name).includes(namespaceOf(saved))),
      ),
    );
  const isOwn = (file: SavedFile): boolean =>
    others.length === 0 || (namespace !== undefined && claim(file, own) > claim(file, others));

  let why = NOT_THERE;
  for (const name of container ? namesFor(pod, container, own[0]?.pod) : [pod]) {
    const runs = [`${name}-previous`, name].map((run) => logs.files.get(keyOf(run)) ?? []);
    // Of two reports on one cluster, the later one sorts last.
    const files = runs.flatMap((copies) => copies.findLast(isOwn) ?? []);
    if (files.length > 0) return files;
    if (runs.flat().some((file) => namespace === undefined || claim(file, own) === claim(file, others)))
      why = 'pods in several namespaces have that name; put each log in a folder named for its namespace';
  }
  return why;
}

/** Reports before CloudNativePG 1.26, and most people, leave out the container. */
function namesFor(pod: string, container: string, saved: SavedPod | undefined): string[] {
  // A name without a container means the first one, as in `kubectl logs`. While a pod is Pending, only init containers have logs.
  const isImplied = saved?.spec?.containers?.[0]?.name === container || saved?.status?.phase === 'Pending';
  const job = saved?.metadata?.labels?.['job-name'];
  return [`${pod}-${container}`, ...(isImplied ? [pod, ...(typeof job === 'string' ? [job] : [])] : [])];
}

function sharedFolders(a: string, b: string): number {
  const [left, right] = [partsOf(a).slice(0, -1), partsOf(b).slice(0, -1)];
  const differs = left.findIndex((part, index) => part !== right[index]);
  return differs < 0 ? left.length : differs;
}

export function operatorFiles({ files, pods }: SavedLogs): SavedFile[] {
  // A database may have "operator" in its name too.
  const usual = operatorSettings.parse({});
  const databaseLabels = OPERATORS.map(({ name }) => labellingOf(name, usual).name);
  const instances = [...pods]
    .filter(([name, [first]]) => {
      const labels = first?.pod.metadata?.labels;
      return isOperators(name) && databaseLabels.some((label) => labels?.[label]);
    })
    .map(([name]) => name);
  return [...files].flatMap(([name, copies]) =>
    isOperators(name) && !instances.some((instance) => `${name}-`.startsWith(`${instance}-`))
      ? copies
      : copies.filter((file) => partsOf(file.name).at(-2) === 'operator-logs'),
  );
}
