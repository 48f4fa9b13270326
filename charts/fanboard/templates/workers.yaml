{{- range $queue, $values := .Values.workers }}
{{- $worker := dict "root" $ "part" $queue "values" $values }}
---
{{ include "fanboard.deployment" $worker }}
          command: [fanboard, worker, --queue, {{ $queue }}]
          {{- include "fanboard.checks" "worker" | nindent 10 }}
---
{{ include "fanboard.disruptionBudget" $worker }}
{{- if gt (int $values.maxReplicas) (int $values.minReplicas) }}
---
{{ include "fanboard.autoscaler" $worker }}
  metrics:
    - type: External
      external:
        metric:
          name: fanboard_queue_age_seconds
          selector:
            matchLabels: {queue: {{ $queue }}, service: {{ include "fanboard.name" $ }}-api}
        target: {type: Value, value: {{ mulf $values.targetQueueAgeSeconds 1000 | int }}m}
  # The age leaps when workers fall behind, and is 0 however narrowly they keep up. So both ways go in steps.
  behavior:
    scaleUp:
      policies:
        - {type: Percent, value: 100, periodSeconds: 90}
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - {type: Pods, value: 1, periodSeconds: 300}
{{- end }}
{{- end }}
