// Reads kubeconfigs as kubectl does. client-node's reader drops fields, and refuses a file for an entry that is not in use.
import { dirname, resolve, sep } from 'node:path';
import * as z from 'zod';
import { readTextSync } from '../config/files.ts';
import { loadDocuments, problemIn, YAML_SCHEMA } from '../config/yaml.ts';
import { UserError } from '../../core/model/errors.ts';
import { parseOrThrow } from '../../core/model/parse.ts';

const scalar = z.union([z.string(), z.number(), z.boolean()], 'expected text').transform(String);
/** To kubectl, null and the empty string mean that a field is not set. */
const text = scalar.nullish().transform((value) => value || undefined);
/** kubectl reads YAML 1.1, in which `yes` and `on` are true. */
const flag = text.transform((value = '') => /^(?:true|yes|on|y)$/i.test(value));
const listOf = <Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

const entries = listOf(z.looseObject({ name: text }).nullable());
const kubeconfig = z.object({
  'current-context': text,
  contexts: entries,
  clusters: entries,
  users: entries,
});

const context = z.object({ cluster: text, user: text, namespace: text });

const cluster = z.object({
  server: text,
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': flag,
  'tls-server-name': text,
  'proxy-url': text,
  'disable-compression': flag,
  extensions: listOf(z.object({ name: text, extension: z.unknown().optional() })),
});

const exec = z.object({
  apiVersion: text,
  command: z.string().min(1),
  args: listOf(scalar),
  env: listOf(z.object({ name: scalar, value: text })),
  installHint: text,
  provideClusterInfo: flag,
  interactiveMode: text,
});

const user = z.object({
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  token: text,
  tokenFile: text,
  /** client-node's name for `tokenFile`. This path is relative to the working directory. */
  'token-file': text,
  username: text,
  password: text,
  'auth-provider': z.unknown().optional(),
  exec: exec.nullish(),
  as: text,
  'as-uid': text,
  'as-groups': listOf(scalar),
  'as-user-extra': z.record(z.string(), listOf(scalar)).nullish(),
});

export type Kubeconfig = z.output<typeof kubeconfig> & { path: string };
export type Cluster = z.output<typeof cluster>;
export type User = z.output<typeof user>;
export type Exec = z.output<typeof exec>;

export function readKubeconfig(path: string): Kubeconfig {
  const content = readTextSync(path, `kubeconfig ${path}`);
  let document: unknown;
  try {
    // With `json`, the last of two equal keys wins, as it does in kubectl.
    [document] = loadDocuments(content, { schema: YAML_SCHEMA, json: true });
  } catch (error) {
    const { line, reason } = problemIn(error);
    throw new UserError(`kubeconfig ${path} is not valid: ${reason} (line ${line})`);
  }
  return { ...parseOrThrow(kubeconfig, document ?? {}, `kubeconfig ${path}`), path };
}

export function isEmpty({ contexts, clusters, users }: Kubeconfig): boolean {
  return contexts.length + clusters.length + users.length === 0;
}

/** The first file to define a name wins, and the paths in its entry are relative to that file's folder. */
function find<Schema extends z.ZodType>(
  files: Kubeconfig[],
  kind: 'context' | 'cluster' | 'user',
  name: string,
  schema: Schema,
): { entry: z.output<Schema>; absolute: (path?: string) => string | undefined } | undefined {
  for (const file of files) {
    const found = file[`${kind}s`].find((each) => each && (each.name ?? '') === name);
    if (found)
      return {
        entry: parseOrThrow(schema, found[kind] ?? {}, `${kind} "${name}" in kubeconfig ${file.path}`),
        absolute: (path) => path && resolve(dirname(file.path), path),
      };
  }
  return undefined;
}

export function findContext(files: Kubeconfig[], name: string): z.output<typeof context> | undefined {
  return find(files, 'context', name, context)?.entry;
}

export function findCluster(files: Kubeconfig[], name: string): Cluster | undefined {
  const found = find(files, 'cluster', name, cluster);
  if (!found) return undefined;
  const { entry, absolute } = found;
  return { ...entry, 'certificate-authority': absolute(entry['certificate-authority']) };
}

export function findUser(files: Kubeconfig[], name: string): User | undefined {
  const found = find(files, 'user', name, user);
  if (!found) return undefined;
  const { entry, absolute } = found;
  // A bare command is looked up in PATH.
  if (entry.exec?.command.includes(sep)) entry.exec.command = absolute(entry.exec.command) ?? '';
  return {
    ...entry,
    'client-certificate': absolute(entry['client-certificate']),
    'client-key': absolute(entry['client-key']),
    tokenFile: absolute(entry.tokenFile) ?? entry['token-file'],
  };
}

export const ANONYMOUS: User = user.parse({});
