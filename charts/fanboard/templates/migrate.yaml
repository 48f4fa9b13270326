{{- $migrate := dict "root" . "part" "migrate" "values" .Values.migration -}}
# Helm waits for it before it starts any part. One that failed is kept, for its log.
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "fanboard.metadata" $migrate | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    {{- include "fanboard.pod" $migrate | nindent 4 }}
          command: [fanboard, migrate]
