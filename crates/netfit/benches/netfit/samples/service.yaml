apiVersion: v1
kind: Service
metadata:
  name: APP
spec:
  type: TYPE
  selector:
    app.kubernetes.io/name: APP
  ports:
    - name: http
      port: 80
      targetPort: http
