apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: APP
  annotations:
    cert-manager.io/cluster-issuer: letsencrypt
spec:
  tls:
    - hosts: [APP.shop.example]
      secretName: APP-tls
  rules:
    - host: APP.shop.example
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: APP, port: {name: http}}
