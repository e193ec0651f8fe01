# At https://api.slack.com/apps, create an app from this manifest, install it, and invite it to the channel.
display_information:
  name: pgwhy
  description: Says why a PostgreSQL cluster on Kubernetes is stuck or down
features:
  bot_user:
    display_name: pgwhy
oauth_config:
  scopes:
    bot:
      - chat:write
      # To find its own message after a lost reply, in a public or a private channel.
      - channels:history
      - groups:history
settings:
  org_deploy_enabled: false
  socket_mode_enabled: false
  token_rotation_enabled: false
