// The files that a kustomization applies as patches. Each holds only a part of an object.
import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import { parseYaml } from './yaml.ts';

const kustomization = z.object({
  patches: z.array(z.object({ path: z.string().optional() })).nullish(),
  patchesStrategicMerge: z.array(z.string()).nullish(),
});

/** `texts` are those of the files that could be parsed. The paths are normalised. */
export function patchFilesIn(texts: [file: string, text: string][]): Set<string> {
  return new Set(
    texts.flatMap(([file, text]) => {
      if (!/^kustomization\.ya?ml$/.test(basename(file))) return [];
      const { patches, patchesStrategicMerge } = kustomization.safeParse(parseYaml(text, 0)[0]).data ?? {};
      const paths = [...(patches ?? []).flatMap(({ path }) => path ?? []), ...(patchesStrategicMerge ?? [])];
      return paths.map((path) => join(dirname(file), path));
    }),
  );
}

export function onlyPart(file: string, name: string): string {
  return `${file} holds only a part of ${name}, so it was left out; check the output of kustomize build`;
}
