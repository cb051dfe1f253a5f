# The HTTP API and the dashboard, for the workers of kubernetes.yaml. Set the image, and create the Secret
# clickwake-tokens. See docs/deployment.md.
apiVersion: v1
kind: Service
metadata:
  name: clickwake-serve
  labels:
    app.kubernetes.io/name: clickwake-serve
spec:
  selector:
    app.kubernetes.io/name: clickwake-serve
  ports:
    - name: http
      port: 8000
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: clickwake-serve
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: clickwake-serve
  template:
    metadata:
      labels:
        app.kubernetes.io/name: clickwake-serve
    spec:
      automountServiceAccountToken: false
      # The Service named clickwake would set CLICKWAKE_PORT to a URL.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: serve
          image: clickwake:0.1.0
          args: [clickwake, serve]
          envFrom:
            - configMapRef:
                name: clickwake
            - secretRef:
                name: clickwake-tokens
          env:
            - {name: CLICKWAKE_HOST, value: 0.0.0.0}
          ports:
            - name: http
              containerPort: 8000
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: kafka, mountPath: /etc/clickwake, readOnly: true}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: kafka
          secret: {secretName: clickwake-kafka, optional: true}
