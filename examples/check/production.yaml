# A Cluster in which `pgwhy check` finds nothing.
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: orders
  namespace: shop
spec:
  instances: 3
  imageName: ghcr.io/cloudnative-pg/postgresql:17.5
  primaryUpdateMethod: switchover
  resources:
    requests: { cpu: '2', memory: 8Gi }
    limits: { memory: 8Gi }
  storage:
    size: 100Gi
  walStorage:
    size: 40Gi
  affinity:
    podAntiAffinityType: required
    topologyKey: topology.kubernetes.io/zone
  postgresql:
    synchronous:
      method: any
      number: 1
    parameters:
      shared_buffers: 2GB
      work_mem: 16MB
      max_connections: '200'
      max_slot_wal_keep_size: 10GB
    pg_hba:
      - hostssl app app 10.0.0.0/8 scram-sha-256
  plugins:
    - name: barman-cloud.cloudnative-pg.io
      isWALArchiver: true
      parameters:
        barmanObjectName: backups
---
apiVersion: barmancloud.cnpg.io/v1
kind: ObjectStore
metadata:
  name: backups
  namespace: shop
spec:
  retentionPolicy: 30d
  configuration:
    destinationPath: s3://acme-backups/shop
    s3Credentials:
      inheritFromIAMRole: true
---
apiVersion: postgresql.cnpg.io/v1
kind: ScheduledBackup
metadata:
  name: orders-daily
  namespace: shop
spec:
  cluster:
    name: orders
  schedule: '0 0 2 * * *'
  method: plugin
  pluginConfiguration:
    name: barman-cloud.cloudnative-pg.io
