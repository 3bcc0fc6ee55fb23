# Runs tidemark in Kubernetes. Set the image and the config, and create the Secret: see docs/deploying.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tidemark
  labels: {app.kubernetes.io/name: tidemark}
data:
  tidemark.yaml: |
    postgres: ${DATABASE_URL}
    kafka:
      bootstrap.servers: kafka:9092
    registry: http://schema-registry:8081
    # Keep the container's memory limit at 1.5 times this budget.
    memory: 512MB
    http:
      listen: 0.0.0.0:9464
    dimensions:
      - table: dw.customer
        topic: crm.public.customer
        format: debezium
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidemark
  labels: {app.kubernetes.io/name: tidemark}
spec:
  # Each dimension has one owner at a time, so more replicas, and the overlap during an update, are safe.
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tidemark}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tidemark}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # After SIGTERM, tidemark commits for at most 20 seconds.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tidemark
          image: tidemark:0.1.0
          args: [run, --log-format, json]
          env:
            - {name: TIDEMARK_CONFIG, value: /etc/tidemark/tidemark.yaml}
          # Each key of the Secret becomes a variable that the config can use as ${NAME}.
          envFrom:
            - secretRef: {name: tidemark}
          ports:
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          # /healthz does not depend on PostgreSQL or Kafka, so their outages do not restart the pod.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 768Mi}
            limits: {memory: 768Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          # A mount with subPath would not receive the ConfigMap's updates, which a reload needs.
          volumeMounts:
            - {name: config, mountPath: /etc/tidemark, readOnly: true}
      volumes:
        - name: config
          configMap: {name: tidemark}
---
# Lets Prometheus discover each pod, including one that is not ready.
apiVersion: v1
kind: Service
metadata:
  name: tidemark
  labels: {app.kubernetes.io/name: tidemark}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: tidemark}
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
