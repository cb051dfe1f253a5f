# Workers for a Kafka cluster that you already have. Set the image and the broker. See docs/deployment.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: clickwake
data:
  CLICKWAKE_BROKER: kafka:9092
  CLICKWAKE_WINDOW: 90d
  CLICKWAKE_LOG_FORMAT: json
---
apiVersion: v1
kind: Service
metadata:
  name: clickwake
  labels:
    app.kubernetes.io/name: clickwake
spec:
  clusterIP: None
  # A worker that is not ready is the one whose metrics matter most.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: clickwake
  ports:
    - name: metrics
      port: 9100
      targetPort: metrics
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: clickwake
spec:
  serviceName: clickwake
  replicas: 2
  # In order, the first pod would restore every shard before the second took its share.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: clickwake
  template:
    metadata:
      labels:
        app.kubernetes.io/name: clickwake
    spec:
      automountServiceAccountToken: false
      # A Service named clickwake-metrics, say, would set CLICKWAKE_METRICS_PORT to a URL.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: worker
          image: clickwake:0.1.0
          args: [clickwake, run, --state, /var/lib/clickwake/state]
          envFrom:
            - configMapRef:
                name: clickwake
          env:
            - name: CLICKWAKE_INSTANCE_ID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          ports:
            - name: metrics
              containerPort: 9100
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: state, mountPath: /var/lib/clickwake}
            - {name: tmp, mountPath: /tmp}
            - {name: kafka, mountPath: /etc/clickwake, readOnly: true}
      volumes:
        - name: tmp
          emptyDir: {}
        # Certificates and the password, for a cluster that needs them.
        - name: kafka
          secret: {secretName: clickwake-kafka, optional: true}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
