apiVersion: apps/v1
kind: Deployment
metadata:
  name: APP
  labels:
    app.kubernetes.io/name: APP
    app.kubernetes.io/part-of: shop
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: APP
  template:
    metadata:
      labels:
        app.kubernetes.io/name: APP
    spec:
      serviceAccountName: APP
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: APP
          image: registry.example/shop/APP:1.42.0
          args: [--listen=:8080, --log-format=json]
          ports:
            - name: http
              containerPort: 8080
          envFrom:
            - configMapRef:
                name: APP
          env:
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 256Mi}
