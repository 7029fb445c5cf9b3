# Seals countersign.yaml as the log's first entry. On a database that has a log it fails, and changes nothing.
apiVersion: batch/v1
kind: Job
metadata: { name: countersign-init, namespace: countersign }
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: { app: countersign-init }
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: init
          image: countersign
          args: [init, /etc/countersign/countersign.yaml]
          envFrom: [{ secretRef: { name: countersign } }]
          volumeMounts: [{ name: founding, mountPath: /etc/countersign, readOnly: true }]
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
      volumes: [{ name: founding, configMap: { name: founding } }]
