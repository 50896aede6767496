apiVersion: v1
kind: Service
metadata:
  name: alsobought
spec:
  selector: {app: alsobought}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
# Headless, so that a client sees every replica and takes turns among them call by call.
# Behind one virtual address, all the calls of a connection would go to one replica.
apiVersion: v1
kind: Service
metadata:
  name: alsobought-grpc
spec:
  clusterIP: None
  selector: {app: alsobought}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: kubernetes.io/h2c}
