// What a valid configuration needs besides, in order to run embedded or on AWS.
import { buttonsOf, secretsOf, type Buttons } from './receivers.ts';
import type { Config } from './schema.ts';

/** What the prefixes leave of the 80 characters allowed in a queue's name. */
const MAX_NAME = 46;

/** With none configured, the environment may name a Slack webhook. */
export function receiversOf({ receivers }: Config): Config['receivers'] {
  return Object.keys(receivers).length === 0 && process.env.SLACK_WEBHOOK_URL
    ? { slack: { type: 'slack', webhookUrl: 'env:SLACK_WEBHOOK_URL' } }
    : receivers;
}

/** By the reference to a Slack app's secret, the buttons of each receiver that uses the app. */
export function slackApps(
  { receivers }: Config,
  secret: 'appToken' | 'signingSecret',
): Map<string, Map<string, Buttons>> {
  const apps = new Map<string, Map<string, Buttons>>();
  for (const [name, settings] of Object.entries(receivers)) {
    const buttons = buttonsOf(settings);
    const reference = buttons?.[secret];
    if (reference)
      apps.set(reference, (apps.get(reference) ?? new Map<string, Buttons>()).set(name, buttons));
  }
  return apps;
}

export function problemsWhenEmbedded({ receivers }: Config): string[] {
  return Object.entries(receivers).flatMap(([name, settings]) => {
    const buttons = buttonsOf(settings);
    return buttons && !buttons.appToken
      ? `receiver ${name}: pgwhy run takes clicks by Socket Mode, which needs buttons.appToken`
      : [];
  });
}

export function problemsOnAws({ receivers }: Config): string[] {
  return Object.entries(receivers).flatMap(([name, settings]) => {
    const buttons = buttonsOf(settings);
    const local = [...secretsOf(settings), buttons?.signingSecret].find(
      (secret) => secret && !secret.startsWith('aws-secret:'),
    );
    return [
      local ? `a Lambda cannot read ${local}; use aws-secret:NAME` : [],
      name.length > MAX_NAME ? `on AWS, a name has at most ${MAX_NAME} characters` : [],
      buttons && !buttons.signingSecret ? 'on AWS, buttons need buttons.signingSecret' : [],
    ]
      .flat()
      .map((problem) => `receiver ${name}: ${problem}`);
  });
}
