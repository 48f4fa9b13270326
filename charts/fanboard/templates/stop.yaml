{{- $stop := dict "root" . "part" "stop" "values" .Values.migration -}}
{{- $name := include "fanboard.name" . -}}
{{- $parts := concat (list "api" "beat") (keys .Values.workers | sortAlpha) -}}
{{- define "fanboard.beforeMigration" -}}
annotations:
  helm.sh/hook: pre-upgrade
  helm.sh/hook-weight: {{ quote . }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end -}}
# An upgrade is stop, migrate, start. This job is the first step, and its account lasts only as long as the upgrade.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "fanboard.metadata" $stop | nindent 2 }}
  {{- include "fanboard.beforeMigration" -2 | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "fanboard.metadata" $stop | nindent 2 }}
  {{- include "fanboard.beforeMigration" -2 | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list]}
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [delete]
    resourceNames:
      {{- range $parts }}
      - {{ $name }}-{{ . }}
      {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "fanboard.metadata" $stop | nindent 2 }}
  {{- include "fanboard.beforeMigration" -2 | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-stop}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-stop, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "fanboard.metadata" $stop | nindent 2 }}
  {{- include "fanboard.beforeMigration" -1 | nindent 2 }}
spec:
  backoffLimit: 3
  activeDeadlineSeconds: 600
  template:
    {{- include "fanboard.pod" $stop | nindent 4 }}
          command:
            - python
            - -c
            - {{ .Files.Get "files/stop.py" | toJson }}
            - {{ quote .Release.Namespace }}
            - {{ include "fanboard.image" . | quote }}
            - app.kubernetes.io/name=fanboard,app.kubernetes.io/instance={{ .Release.Name }},app.kubernetes.io/component in ({{ join "," $parts }})
