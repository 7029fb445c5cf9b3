apiVersion: v1
kind: ServiceAccount
metadata: { name: support, namespace: agents }
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: support, namespace: agents }
spec:
  selector: { matchLabels: { app: support } }
  template:
    metadata:
      labels: { app: support }
    spec:
      serviceAccountName: support
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The addresses of the gate's service and the model's.
      hostAliases:
        - { ip: 10.96.0.70, hostnames: [gate.example] }
        - { ip: 10.96.0.71, hostnames: [model.example] }
      securityContext: { runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532, seccompProfile: { type: RuntimeDefault } }
      containers:
        # Your agent. It sends the content of /var/run/countersign/token as its bearer token, and reads it again as it is renewed.
        - name: agent
          image: registry.example/your-agent:v1
          env: [{ name: COUNTERSIGN_URL, value: "https://gate.example" }]
          volumeMounts: [{ name: token, mountPath: /var/run/countersign, readOnly: true }]
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
      volumes:
        # The agent's only credential. Its audience makes it worthless at the cluster's API.
        - name: token
          projected:
            sources: [{ serviceAccountToken: { path: token, audience: "https://gate.example", expirationSeconds: 600 } }]
