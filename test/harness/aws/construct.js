// Synthesizes the built construct in an app of a user's, under cdk-nag: construct.js CONFIG OUT SETTINGS
import { App, aws_ssm as ssm, Stack, Validations } from 'aws-cdk-lib';
import { AwsSolutionsChecks } from 'cdk-nag';
import { Pgwhy } from '../../../dist/cdk.js';

const [configFile, outdir, settings] = process.argv.slice(2);
const { others = 0, env, context, ...props } = JSON.parse(settings);
const app = new App({ outdir, context: { 'aws:cdk:enable-asset-metadata': true, ...context } });
const stack = new Stack(app, 'pgwhy', { env });
for (let index = 0; index < others; index++)
  new ssm.StringParameter(stack, `Other${index}`, { stringValue: 'x' });
new Pgwhy(stack, 'Pgwhy', { configFile, ...props });
Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
app.synth();
