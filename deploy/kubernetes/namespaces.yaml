# "restricted" refuses a pod on the host's network, to which no network policy would apply.
apiVersion: v1
kind: Namespace
metadata:
  name: countersign
  labels: { pod-security.kubernetes.io/enforce: restricted }
---
apiVersion: v1
kind: Namespace
metadata:
  name: agents
  labels: { pod-security.kubernetes.io/enforce: restricted }
