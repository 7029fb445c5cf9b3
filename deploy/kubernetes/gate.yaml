apiVersion: apps/v1
kind: Deployment
metadata: { name: countersign, namespace: countersign }
spec:
  replicas: 3
  # For a release that changes the format of the database, scale to zero first: its pods refuse to start beside old ones.
  strategy: { rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } }
  selector: { matchLabels: { app: countersign } }
  template:
    metadata:
      labels: { app: countersign }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # A gate exits once its calls have ended and are recorded, and a connector's timeout can be 10 minutes.
      terminationGracePeriodSeconds: 900
      securityContext: { runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532, seccompProfile: { type: RuntimeDefault } }
      topologySpreadConstraints:
        - { maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: { matchLabels: { app: countersign } } }
      containers:
        - name: gate
          image: countersign
          args:
            - serve
            - --listen=:8470
            - --tls-cert=/etc/countersign/tls/tls.crt
            - --tls-key=/etc/countersign/tls/tls.key
            - --metrics-listen=:8471
            - --metrics-token-file=/etc/countersign/metrics/token
            - --log-format=json
            - --drain=10s
          # COUNTERSIGN_SEED, COUNTERSIGN_DATABASE, and the secrets that the configuration names.
          envFrom: [{ secretRef: { name: countersign } }]
          ports:
            - { name: https, containerPort: 8470 }
            - { name: metrics, containerPort: 8471 }
          # The gate refuses the pod's address as a Host.
          startupProbe:
            httpGet: { scheme: HTTPS, port: https, path: /healthz, httpHeaders: [{ name: Host, value: localhost }] }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: { scheme: HTTPS, port: https, path: /readyz, httpHeaders: [{ name: Host, value: localhost }] }
            periodSeconds: 3
            timeoutSeconds: 6
            failureThreshold: 2
          # Not /readyz: a restart would not bring a database back.
          livenessProbe:
            httpGet: { scheme: HTTPS, port: https, path: /healthz, httpHeaders: [{ name: Host, value: localhost }] }
            timeoutSeconds: 6
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 2Gi }
          # With no subPath, so that a renewed certificate reaches the pod.
          volumeMounts:
            - { name: tls, mountPath: /etc/countersign/tls, readOnly: true }
            - { name: metrics, mountPath: /etc/countersign/metrics, readOnly: true }
            - { name: tmp, mountPath: /tmp }
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
      volumes:
        - { name: tls, secret: { secretName: countersign-tls } }
        - { name: metrics, secret: { secretName: countersign-metrics } }
        - { name: tmp, emptyDir: { sizeLimit: 2Gi } }
---
apiVersion: v1
kind: Service
metadata: { name: countersign, namespace: countersign }
spec:
  # Fixed, because agents have no DNS. Take it from the low end of the cluster's range for services.
  clusterIP: 10.96.0.70
  selector: { app: countersign }
  ports: [{ name: https, port: 443, targetPort: https }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: countersign, namespace: countersign }
spec:
  maxUnavailable: 1
  selector: { matchLabels: { app: countersign } }
