# embedded: `pgwhy run`, with its state on a volume. forward: `pgwhy forward`, which sends to AWS.
mode: embedded

# The name of this Kubernetes cluster. Overrides config.site; one of the two is required.
site: ''

# pgwhy's config file, as a map or as text (--set-file config=pgwhy.yaml).
config:

# No image is published: build the Dockerfile and push it to a registry of yours.
image:
  repository: pgwhy
  tag: '' # the chart's appVersion
  digest: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

# More than one needs forward mode, where one sends and the others stand by.
replicas: 1

# Embedded mode only. The claim is kept on uninstall.
persistence:
  existingClaim: ''
  storageClass: '' # the cluster's default
  size: 1Gi

rbac:
  create: true
  # Read the logs of failing containers.
  logs: true
  # Get pods/proxy, which config.postgresMetrics.source proxy needs. It reaches every port of every pod: see docs/security.md.
  podsProxy: false
  # Write conditions and Events. Off if either this or config.conditions.enabled is false.
  conditions: true
  # Patch pods, which config.remediation.mode request and auto need in order to rebuild a replica.
  remediation: false

serviceAccount:
  create: true
  name: '' # embedded: the Deployment's name. forward: from config.sites.SITE.serviceAccount
  annotations: {}

# Remove pgwhy's conditions and close its incidents after `helm uninstall`. The ServiceAccount is kept for that.
cleanup:
  enabled: true
  backoffLimit: 4
  # Shorter than Helm's default --timeout, so that Helm sees the Job's outcome.
  activeDeadlineSeconds: 270

# As in a pod spec. The cleanup Job gets them too.
env: []
envFrom: []
extraVolumes: []
extraVolumeMounts: []

proxy:
  # May use a variable from env or envFrom, as $(NAME), to keep a password out of the values.
  httpsProxy: ''
  # Hosts, domains and CIDRs. The API server is always added.
  noProxy: []

# PEM certificates to trust as well, from a ConfigMap or a Secret.
extraCAs:
  configMap: ''
  secret: ''
  key: ca.crt

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

prometheusRule:
  enabled: false
  labels: {}
  # The label matchers of this release's series. By default, those that the ServiceMonitor gives.
  selector: ''

# A ConfigMap for Grafana's sidecar. It needs config.metrics.perDatabase.
grafanaDashboard:
  enabled: false
  labels:
    grafana_dashboard: '1'
  annotations: {}

resources:
  requests:
    cpu: 50m
    memory: 192Mi
  limits:
    memory: 512Mi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile:
    type: RuntimeDefault

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

podAnnotations: {}
podLabels: {}
priorityClassName: ''
nodeSelector: {}
tolerations: []
affinity: {}
