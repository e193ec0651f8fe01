apiVersion: v2
name: pgwhy
description: Says why a PostgreSQL cluster on Kubernetes is stuck or down
type: application
version: 0.1.0
appVersion: 0.1.0
annotations:
  licenses: Apache-2.0
