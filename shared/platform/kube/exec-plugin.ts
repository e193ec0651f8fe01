// Runs a kubeconfig's credential plugin. client-node's runner gives it no input, hides its prompts, and never drops a token.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import * as z from 'zod';
import { messageOf } from '../../core/text/plain.ts';
import type { Cluster, Exec } from './kubeconfig-file.ts';

const execCredential = z.object({
  status: z
    .object({
      token: z.string().nullish(),
      clientCertificateData: z.string().nullish(),
      clientKeyData: z.string().nullish(),
      expirationTimestamp: z.string().nullish(),
    })
    .refine(({ token, clientCertificateData }) => token || clientCertificateData),
});
export type Credential = z.output<typeof execCredential>['status'];

export async function runPlugin(exec: Exec, cluster: Cluster): Promise<Credential> {
  const { command, interactiveMode, apiVersion = 'client.authentication.k8s.io/v1beta1' } = exec;
  const interactive = interactiveMode !== 'Never' && isatty(0);
  if (interactiveMode === 'Always' && !interactive)
    throw new Error(`${command} has interactiveMode Always, and standard input is not a terminal`);
  const spec = { cluster: exec.provideClusterInfo ? await describe(cluster) : undefined, interactive };

  const plugin = spawn(command, exec.args, {
    env: {
      ...process.env,
      ...Object.fromEntries(exec.env.map(({ name, value = '' }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion, spec }),
    },
    // What it prints may be the code to log in with. With nobody watching, that goes into the error.
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', process.stderr.isTTY ? 'inherit' : 'pipe'],
  });
  const [output, warning] = await Promise.all([
    plugin.stdout && text(plugin.stdout),
    plugin.stderr && text(plugin.stderr),
    once(plugin, 'close'),
  ]).catch((error: unknown) => {
    throw new Error([messageOf(error), exec.installHint ?? []].flat().join('. '), { cause: error });
  });
  if (plugin.exitCode !== 0)
    throw new Error(warning?.trim() || `${command} ended with ${plugin.exitCode ?? plugin.signalCode}`);
  try {
    return execCredential.parse(JSON.parse(output ?? '')).status;
  } catch {
    // The parser's error would quote the output.
    throw new Error(`${command} did not print an ExecCredential with a token or a certificate`);
  }
}

async function describe(cluster: Cluster): Promise<object> {
  const caFile = cluster['certificate-authority'];
  const caData = cluster['certificate-authority-data'];
  const ca = caFile ? await readFile(caFile) : caData && Buffer.from(caData, 'base64');
  const forPlugin = cluster.extensions.find(({ name }) => name === 'client.authentication.k8s.io/exec');
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] || undefined,
    'certificate-authority-data': ca?.toString('base64'),
    'proxy-url': cluster['proxy-url'],
    'disable-compression': cluster['disable-compression'] || undefined,
    config: forPlugin?.extension ?? null,
  };
}
