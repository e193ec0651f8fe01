# One file for the CDK app and for every site's forwarder. The Helm chart adds `site`.
aws:
  name: pgwhy
sites:
  prod-eu:
    access: eks
    clusterName: prod-eu
  factory:
    access: agent
receivers:
  chat:
    type: slack
    token: aws-secret:pgwhy/slack-token
    channel: C0123456789
