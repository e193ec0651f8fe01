# The operator accepts all of this. Try: pgwhy check -f examples/check/risky.yaml
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: reports
  namespace: shop
  annotations:
    pgwhy.io/accept-risks: 'SingleInstance: reports can wait for a restart'
spec:
  instances: 1
  storage:
    size: 20Gi
  postgresql:
    parameters:
      work_mem: 64mb
  plugins:
    - name: barman-cloud.cloudnative-pg.io
      isWALArchiver: true
      parameters:
        barmanObjectName: backups
---
apiVersion: postgresql.cnpg.io/v1
kind: ScheduledBackup
metadata:
  name: reports-daily
  namespace: shop
spec:
  cluster:
    name: reports
  schedule: '0 2 * * *'
  method: plugin
  pluginConfiguration:
    name: barman-cloud.cloudnative-pg.io
