# yaml-language-server: $schema=../docs/schemas/config.json
# One cluster of a platform team that serves many product teams. Check a change with:
#   pgwhy doctor --offline --config teams.yaml
#   pgwhy routes -A --config teams.yaml
site: prod-eu
incidents:
  remindEvery: 30m
receivers:
  chat:
    type: slack
    token: env:SLACK_BOT_TOKEN
    channel: C0PLATFORM # unless a route names another
    buttons:
      appToken: env:SLACK_APP_TOKEN
      allow: [U0ANA00001, U0BEN00002]
      silenceFor: [1h, 8h]
  pager:
    type: pagerduty
    routingKey: env:PAGERDUTY_KEY
routes:
  # A channel for each team, by a label on its Namespaces.
  - { match: { namespaceLabels: { team: payments } }, to: chat, channel: C0PAYMENTS }
  - { match: { namespaceLabels: { team: search } }, to: chat, channel: C0SEARCH }
  # These teams choose among their channels, with the annotation pgwhy.io/slack-channel on a Namespace.
  - match: { namespaceLabels: { team: 'data-*' } }
    to: chat
    channel: C0DATA
    allowedChannels: [C0DATAETL, C0DATAML]
  # An outage in production also pages the platform team, whatever a product team has silenced.
  - match: { namespaceLabels: { tier: production }, severity: critical }
    to: [pager, chat]
    ignoreSilenceAnnotation: true
  # What no team has claimed.
  - { fallback: true, to: chat }
silences:
  - { match: { namespace: 'preview-*' }, reason: previews come and go }
