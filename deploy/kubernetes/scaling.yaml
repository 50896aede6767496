apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: alsobought
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: alsobought}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: alsobought
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: alsobought}
