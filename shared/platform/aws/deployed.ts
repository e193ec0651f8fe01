import { readFileSync } from 'node:fs';
import { Logger as PowertoolsLogger } from '@aws-lambda-powertools/logger';
import type { Logger } from '../../core/model/logger.ts';
import type { Config } from '../config/schema.ts';

/** The CDK app checks the configuration and puts it beside the bundle, since a Lambda's environment holds only 4 KB. */
export function deployed(): { config: Config; logger: Logger } {
  const config = JSON.parse(readFileSync(new URL('config.json', import.meta.url), 'utf8')) as Config;
  return { config, logger: new PowertoolsLogger({ serviceName: 'pgwhy' }) };
}
