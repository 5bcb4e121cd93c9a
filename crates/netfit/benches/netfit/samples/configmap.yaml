apiVersion: v1
kind: ConfigMap
metadata:
  name: APP
data:
  DATABASE_HOST: APP-db.shop.svc.cluster.local
  LOG_LEVEL: info
  settings.yaml: |
    cache:
      size: 1000
      ttl: 5m
    features: [search, reviews]
