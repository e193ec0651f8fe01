# yaml-language-server: $schema=../docs/schemas/config.json
# Every key is optional. Apart from site, grace.Unschedulable and receivers, these are the defaults.
site: prod-eu
namespaces: [] # empty means all
conditions:
  enabled: true
  prefix: ''
  stalled: false
grace:
  default: 2m
  Unschedulable: 5m
incidents:
  resolveAfter: 60s
receivers:
  chat:
    type: slack
    token: env:SLACK_BOT_TOKEN
    channel: C0123456789
  ops:
    type: slack
    webhookUrl: file:/run/secrets/slack-webhook-url
audit:
  retention: 90d
