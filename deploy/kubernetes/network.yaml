# Every pod among the agents reaches the gate and its model, and nothing else. Not even DNS, which
# would carry data out in the names that it is asked for.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: only-the-gate-and-the-model, namespace: agents }
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: countersign } }
          podSelector: { matchLabels: { app: countersign } }
      ports: [{ port: 8470 }]
    - to:
        - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: model } }
          podSelector: { matchLabels: { app: model } }
      ports: [{ port: 8443 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: closed, namespace: countersign }
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: into-the-gate, namespace: countersign }
spec:
  podSelector: { matchLabels: { app: countersign } }
  policyTypes: [Ingress]
  ingress:
    # People come through the ingress controller.
    - from:
        - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: agents } }
        - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: ingress } }
      ports: [{ port: 8470 }]
    - from:
        - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: monitoring } }
      ports: [{ port: 8471 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: out-of-the-gate, namespace: countersign }
spec:
  podSelector: { matchExpressions: [{ key: app, operator: In, values: [countersign, countersign-init] }] }
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: kube-system } }
          podSelector: { matchLabels: { k8s-app: kube-dns } }
      ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    # PostgreSQL.
    - to: [{ ipBlock: { cidr: 192.0.2.10/32 } }]
      ports: [{ port: 5432 }]
    # Upstreams, the cluster's token issuer, anchors and notification channels. Narrow it where their addresses are known.
    - to: [{ ipBlock: { cidr: 0.0.0.0/0, except: [169.254.0.0/16] } }]
      ports: [{ port: 443 }]
