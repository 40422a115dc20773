# llmsim starts before the tests, and stops when they finish. Needs Kubernetes 1.29 or later.
apiVersion: batch/v1
kind: Job
metadata:
  name: tests
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      initContainers:
        - name: llmsim
          image: registry.example.com/llmsim:0.1.0
          restartPolicy: Always
          env:
            - {name: LLMSIM_SCENARIO, value: short_stop}
          startupProbe:
            httpGet: {path: /_llmsim/health, port: 8000}
            periodSeconds: 1
            failureThreshold: 30
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
      containers:
        - name: tests
          image: registry.example.com/your-tests
          env:
            - {name: OPENAI_BASE_URL, value: "http://localhost:8000/v1"}
