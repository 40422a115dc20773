# Several replicas behind one Service, as a fleet for a router or a load test.
#
# Replicas share nothing. Each has its own journal, holds, pause, spaces, ordinals and `times` counters,
# so send control calls to a pod's own address, which the headless Service lists.
apiVersion: v1
kind: ConfigMap
metadata:
  name: llmsim
data:
  fleet.yaml: |
    dialect: vllm
    tokens: {min: 50, max: 300}
    timing: {ttft: 100ms, itl: 20ms}
    max_running: 64
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: llmsim
spec:
  replicas: 3
  selector:
    matchLabels: {app: llmsim}
  template:
    metadata:
      labels: {app: llmsim}
    spec:
      containers:
        - name: llmsim
          image: registry.example.com/llmsim:0.1.0
          args: [serve, --scenario, fleet.yaml, --watch, --quiet]
          ports:
            - {name: http, containerPort: 8000}
          readinessProbe:
            httpGet: {path: /_llmsim/health, port: http}
          resources:
            requests: {cpu: "1", memory: 384Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
          volumeMounts:
            - {name: scenarios, mountPath: /scenarios, readOnly: true}
      volumes:
        - name: scenarios
          configMap: {name: llmsim}
---
apiVersion: v1
kind: Service
metadata:
  name: llmsim
spec:
  selector: {app: llmsim}
  ports:
    - {name: http, port: 8000}
---
apiVersion: v1
kind: Service
metadata:
  name: llmsim-pods
spec:
  clusterIP: None
  selector: {app: llmsim}
  ports:
    - {name: http, port: 8000}
