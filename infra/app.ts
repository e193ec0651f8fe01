// The app that `cdk` runs in a checkout: cdk deploy -c config=FILE
import { App, FileSystem, Stack, Validations } from 'aws-cdk-lib';
import { AwsSolutionsChecks } from 'cdk-nag';
import { UserError } from '../shared/core/model/errors.ts';
import { bundleFunctions } from './bundles.ts';
import { Pgwhy, readConfig } from './pgwhy.ts';

const app = new App();
const configFile = String(app.node.getContext('config'));

try {
  const { name, region } = readConfig(configFile).aws;
  // Built afresh, so that a deployment is never of an older dist/.
  const bundles = FileSystem.mkdtemp('pgwhy-');
  await bundleFunctions(bundles);
  const stack = new Stack(app, name, {
    env: { region },
    // Indentation counts towards CloudFormation's limit of 1 MB.
    suppressTemplateIndentation: true,
    description: 'pgwhy: says why a PostgreSQL cluster is stuck or down',
  });
  new Pgwhy(stack, 'Pgwhy', { configFile, bundles });
  Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  console.error(`pgwhy: ${error.message}`);
  process.exit(2);
}
