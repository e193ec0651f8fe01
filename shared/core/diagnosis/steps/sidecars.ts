// Containers that a service mesh injects.
import type { Fix } from '../../model/diagnosis.ts';
import type { Database } from '../database.ts';
import { changeSpec, step } from './spec.ts';

/** The pod annotations that make a mesh's proxy a native sidecar, and that leave it out. */
const MESHES: Partial<Record<string, Record<'native' | 'off', Record<string, string>>>> = {
  'istio-proxy': {
    native: { 'sidecar.istio.io/nativeSidecar': 'true' },
    off: { 'sidecar.istio.io/inject': 'false' },
  },
  'linkerd-proxy': {
    native: { 'config.alpha.linkerd.io/proxy-enable-native-sidecar': 'true' },
    off: { 'linkerd.io/inject': 'disabled' },
  },
};

export function releaseJob(sidecar: string, database: Database): Fix[] {
  const { native, off = { '<ANNOTATION>': '<VALUE>' } } = MESHES[sidecar] ?? {};
  const text = `Have ${sidecar} injected as a native sidecar, which ends with the Job. That takes Kubernetes 1.29.`;
  return [
    native ? changeSpec(database, text, { podAnnotations: native }) : step('change', text),
    changeSpec(database, `Or turn injection off in ${database.recipes.fields.podMetadata}.`, {
      podAnnotations: off,
    }),
  ];
}
