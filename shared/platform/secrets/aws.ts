import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { MINUTE } from '../../core/text/time.ts';
import { attempt, clientSettings } from '../aws/clients.ts';

/** Long enough to spare a storm its requests, short enough for a rotation to take effect. */
const KEEP = MINUTE;
const kept = new Map<string, { value: string | undefined; until: number }>();
let client: SecretsManagerClient | undefined;

export async function readAwsSecret(name: string): Promise<string | undefined> {
  const known = kept.get(name);
  if (known && known.until > Date.now()) return known.value;
  client ??= new SecretsManagerClient(clientSettings());
  const { SecretString: value } = await attempt(
    `read secret ${name}`,
    client.send(new GetSecretValueCommand({ SecretId: name })),
  );
  kept.set(name, { value, until: Date.now() + KEEP });
  return value;
}
