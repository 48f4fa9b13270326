{{- $api := dict "root" . "part" "api" "values" .Values.api }}
{{- include "fanboard.deployment" $api }}
          command: [fanboard, api, --host, 0.0.0.0, --port, "8640"]
          ports:
            - {name: http, containerPort: 8640}
          # Not /readyz, which fails while a queue has no worker: reads still work then, and so must /metrics.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Requests go on arriving until every proxy has heard that the pod is leaving.
            preStop:
              sleep: {seconds: 5}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "fanboard.metadata" $api | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "fanboard.selector" $api | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
---
{{ include "fanboard.disruptionBudget" $api }}
{{- if gt (int .Values.api.maxReplicas) (int .Values.api.minReplicas) }}
---
{{ include "fanboard.autoscaler" $api }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ .Values.api.targetCpuPercent }}}
{{- end }}
