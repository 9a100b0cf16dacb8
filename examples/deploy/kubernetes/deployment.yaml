# kubectl create configmap clicks --from-file ../clicks.yaml
# kubectl apply -f deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: clicks
spec:
  replicas: 3
  selector:
    matchLabels: {app: clicks}
  template:
    metadata:
      labels: {app: clicks}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: worker
          image: wasmflow # Yours, built from the Dockerfile.
          args: [run, --shared, --log, json, --http, "0.0.0.0:8080", /pipeline/clicks.yaml]
          env:
            - {name: NATS_URL, value: "nats://nats:4222"}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          # The default budget for state is half the memory limit, and the default parallelism follows the CPU limit.
          resources:
            limits: {cpu: "2", memory: 1Gi}
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: pipeline, mountPath: /pipeline}
            - {name: data, mountPath: /data}
      volumes:
        - {name: pipeline, configMap: {name: clicks}}
        - {name: data, emptyDir: {}} # The state is in NATS.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: clicks
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: clicks}
