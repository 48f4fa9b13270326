# docs/operating/kubernetes.md explains these. The first three have no default.

image:
  # Where you pushed the image that the Dockerfile builds.
  repository: ""
  # The chart's appVersion, if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret of yours, with FANBOARD_DATABASE_URL and FANBOARD_REDIS_URL. Every part gets all of its keys as variables,
# so it is also the place for FANBOARD_SUMMARY_API_KEY, FANBOARD_ENCRYPTION_KEY and FANBOARD_METRICS_TOKEN.
existingSecret: ""

# The litellm model that verifies notes.
model: ""

# Other variables for every part, such as FANBOARD_MODEL_SLOTS: 32. A mapping is passed as JSON.
env: {}

# A part whose maxReplicas is above its minReplicas gets an autoscaler.
api:
  minReplicas: 2
  maxReplicas: 6
  targetCpuPercent: 60
  resources:
    requests: {cpu: 500m, memory: 256Mi}
    limits: {memory: 1Gi}

workers:
  mutations:
    minReplicas: 2
    maxReplicas: 6
    targetQueueAgeSeconds: 0.5
    resources:
      requests: {cpu: 500m, memory: 256Mi}
      limits: {memory: 1Gi}
  verification:
    minReplicas: 2
    maxReplicas: 6
    targetQueueAgeSeconds: 0.5
    resources:
      requests: {cpu: 500m, memory: 512Mi}
      limits: {memory: 2Gi}

beat:
  # A second is harmless, and covers for the first.
  replicas: 1
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}

# For the two jobs of an upgrade, which stop the service and migrate.
migration:
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 512Mi}

service:
  type: ClusterIP
  port: 8640
  annotations:
    prometheus.io/scrape: "true"
    prometheus.io/port: "8640"

# For the Prometheus Operator, whose custom resources must be installed.
serviceMonitor:
  enabled: false
  labels: {}
  # Set it if the Secret has FANBOARD_METRICS_TOKEN. With no such token, /metrics has no figures by tenant.
  sendToken: false

# There is an Ingress once it has a host. It leaves /metrics out.
ingress:
  host: ""
  className: ""
  # The Secret with the host's certificate. Leave it empty only if TLS ends somewhere else.
  tlsSecret: ""
  annotations: {}

# These apply to every pod.
pods:
  # One that exists already, such as for a cloud's workload identity.
  serviceAccountName: ""
  annotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # Such as for the authority that signed the certificates of PostgreSQL and Redis.
  volumes: []
  volumeMounts: []
