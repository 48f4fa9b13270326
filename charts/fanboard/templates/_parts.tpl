{{/* What the parts share. A template for one part takes (dict "root" $ "part" NAME "values" ITS_VALUES). */}}

{{/* Short enough for the longest part's name to follow within 63 characters. */}}
{{- define "fanboard.name" -}}
{{- ternary .Release.Name (printf "%s-fanboard" .Release.Name) (contains "fanboard" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end }}

{{- define "fanboard.selector" -}}
app.kubernetes.io/name: fanboard
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .part }}
{{- end }}

{{- define "fanboard.metadata" -}}
name: {{ include "fanboard.name" .root }}-{{ .part }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "fanboard.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{- define "fanboard.image" -}}
{{ required "Set image.repository to where you pushed Fanboard's image." .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* A pod's template. It ends inside the container, so that the part can add its command and its probes. */}}
{{- define "fanboard.pod" -}}
{{- $all := .root.Values -}}
{{- $secret := required "Set existingSecret to a Secret that has FANBOARD_DATABASE_URL and FANBOARD_REDIS_URL." $all.existingSecret -}}
metadata:
  labels:
    {{- include "fanboard.selector" . | nindent 4 }}
  {{- with $all.pods.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  restartPolicy: {{ ternary "Never" "Always" (has .part (list "stop" "migrate")) }}
  # A part has 30 s to finish what it holds, and the API first waits 5 s.
  terminationGracePeriodSeconds: 40
  # Kubernetes would set FANBOARD_* variables of its own for each Service.
  enableServiceLinks: false
  {{- /* Only the job that stops the service speaks to Kubernetes, and it has an account of its own. */}}
  automountServiceAccountToken: {{ eq .part "stop" }}
  {{- $placement := pick $all.pods "serviceAccountName" "nodeSelector" "tolerations" "affinity" }}
  {{- if eq .part "stop" }}
  {{- $_ := set $placement "serviceAccountName" (printf "%s-stop" (include "fanboard.name" .root)) }}
  {{- end }}
  {{- range $name, $value := $placement }}
  {{- if $value }}
  {{ $name }}: {{ toJson $value }}
  {{- end }}
  {{- end }}
  {{- with $all.image.pullSecrets }}
  imagePullSecrets: {{ toJson . }}
  {{- end }}
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "fanboard.selector" . | nindent 10 }}
  volumes:
    - {name: tmp, emptyDir: {}}
    - {name: home, emptyDir: {}}
    {{- range $all.pods.volumes }}
    - {{ toJson . }}
    {{- end }}
  containers:
    - name: {{ .part }}
      image: {{ include "fanboard.image" .root | quote }}
      imagePullPolicy: {{ $all.image.pullPolicy }}
      resources: {{ toJson .values.resources }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        - {name: home, mountPath: /home/fanboard}
        {{- range $all.pods.volumeMounts }}
        - {{ toJson . }}
        {{- end }}
      envFrom:
        - secretRef: {name: {{ quote $secret }}}
      env:
        {{- /* Named too, so that Kubernetes says which is missing. */}}
        {{- range list "FANBOARD_DATABASE_URL" "FANBOARD_REDIS_URL" }}
        {{- if hasKey $all.env . }}
        {{- fail (printf "%s holds a password. Put it in the Secret, and not in env." .) }}
        {{- end }}
        - name: {{ . }}
          valueFrom:
            secretKeyRef: {name: {{ quote $secret }}, key: {{ . }}}
        {{- end }}
        {{- $model := dict "FANBOARD_SUMMARY_MODEL" (required "Set model to the litellm model that verifies notes." $all.model) }}
        {{- range $name, $value := merge $model $all.env }}
        {{- if not (kindIs "invalid" $value) }}
        - name: {{ quote $name }}
          value: {{ ternary $value (toJson $value) (kindIs "string" $value) | toJson }}
        {{- end }}
        {{- end }}
{{- end }}

{{/* A Deployment, as far as its pod's template goes. An autoscaler owns the count of replicas, if there is one. */}}
{{- define "fanboard.deployment" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "fanboard.metadata" . | nindent 2 }}
spec:
  {{- if le (int .values.maxReplicas) (int .values.minReplicas) }}
  replicas: {{ .values.replicas | default .values.minReplicas }}
  {{- end }}
  # For a change of settings or a restart. A new image first stops every part: see stop.yaml.
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels:
      {{- include "fanboard.selector" . | nindent 6 }}
  template:
    {{- include "fanboard.pod" . | nindent 4 }}
{{- end }}

{{/* For a part that answers nothing. Its check also fails while Redis is away, so a restart waits five minutes. */}}
{{- define "fanboard.checks" -}}
startupProbe:
  exec: {command: [fanboard, {{ . }}, --check]}
  timeoutSeconds: 10
  periodSeconds: 5
  failureThreshold: 120
livenessProbe:
  exec: {command: [fanboard, {{ . }}, --check]}
  timeoutSeconds: 10
  periodSeconds: 60
  failureThreshold: 5
{{- end }}

{{/* A HorizontalPodAutoscaler, less its metrics. */}}
{{- define "fanboard.autoscaler" -}}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "fanboard.metadata" . | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "fanboard.name" .root }}-{{ .part }}}
  minReplicas: {{ .values.minReplicas }}
  maxReplicas: {{ .values.maxReplicas }}
{{- end }}

{{- define "fanboard.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "fanboard.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "fanboard.selector" . | nindent 6 }}
{{- end }}
