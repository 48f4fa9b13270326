{{- include "fanboard.deployment" (dict "root" . "part" "beat" "values" .Values.beat) }}
          command: [fanboard, beat]
          {{- include "fanboard.checks" "beat" | nindent 10 }}
