import type { Evidence, Fix, ObjectRef } from '../model/diagnosis.ts';
import { gist } from '../model/kube-events.ts';
import type { KubeEvent, Metadata } from '../model/objects.ts';
import type { Database, Instance } from './database.ts';
import type { LogRequest } from './rule.ts';

/** Before it has served, a database and its first instance are one and the same to the reader. */
export function subject(instance: Instance, database: Database): string {
  return database.hasServed ? instance.name : 'it';
}

export function refTo(kind: string, { metadata }: { metadata: Metadata }): ObjectRef {
  return { kind, name: metadata.name };
}

export function quote(event: KubeEvent): Evidence {
  const { kind, name } = event.involvedObject;
  return { source: `Event ${event.reason} on ${kind}/${name}`, text: gist(event) };
}

export function operatorSays({ ref, operator }: Database): Evidence[] {
  return operator.phase ? [{ source: `Phase of ${ref.kind}/${ref.name}`, text: operator.phase }] : [];
}

/** Arguments must be validated names, never free text: people paste these commands. */
export function kubectl(database: Database, args: string): string {
  return `kubectl -n ${database.namespace} ${args}`;
}

/** One word for the shell. `<UPPER_SNAKE>` within it is a placeholder for the reader to fill in. */
export function shellQuoted(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}

/** A merge patch, or with a list a JSON patch. Its values must be names or computed, like any argument. */
export function patchCommand(database: Database, type: string, name: string, patch: object): string {
  const kind = Array.isArray(patch) ? 'json' : 'merge';
  return kubectl(database, `patch ${type} ${name} --type=${kind} -p ${shellQuoted(JSON.stringify(patch))}`);
}

/** Goes before `&&`, for a command that would lose data if it were pasted after the field has changed. */
export function testField(database: Database, object: string, path: string, value: string): string {
  return `test "$(${kubectl(database, `get ${object} -o jsonpath='{${path}}'`)})" = ${value}`;
}

export function createCommand(database: Database, object: object): string {
  return `printf %s ${shellQuoted(JSON.stringify(object))} | ${kubectl(database, 'create -f -')}`;
}

export function patchSpec(database: Database, spec: object): string {
  return patchCommand(database, database.resourceType, database.name, { spec });
}

export function readLog(database: Database, { pod, container, previous }: LogRequest): Fix {
  return {
    text: 'Read the whole log.',
    command: kubectl(database, `logs ${pod} -c ${container}${previous ? ' --previous' : ''}`),
    risk: 'read',
  };
}

export function describe(database: Database, type: string, name: string, text: string): Fix {
  return { text, command: kubectl(database, `describe ${type} ${name}`), risk: 'read' };
}

export function readOperatorLog({ snapshot, recipes }: Database): Fix {
  const pod = snapshot.operatorPods[0]?.metadata;
  return pod
    ? {
        text: "Read the operator's log.",
        command: `kubectl -n ${pod.namespace} logs ${pod.name} --tail=200`,
        risk: 'read',
      }
    : {
        text: "Read the operator's log (adjust the namespace if it runs elsewhere).",
        command: recipes.operatorLog,
        risk: 'read',
      };
}
