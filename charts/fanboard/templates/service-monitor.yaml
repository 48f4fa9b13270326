{{- if .Values.serviceMonitor.enabled }}
{{- $api := dict "root" . "part" "api" }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "fanboard.metadata" $api | nindent 2 }}
    {{- range $name, $value := .Values.serviceMonitor.labels }}
    {{ quote $name }}: {{ quote $value }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "fanboard.selector" $api | nindent 6 }}
  endpoints:
    - port: http
      interval: 15s
      {{- if .Values.serviceMonitor.sendToken }}
      authorization:
        credentials: {name: {{ quote .Values.existingSecret }}, key: FANBOARD_METRICS_TOKEN}
      {{- end }}
{{- end }}
