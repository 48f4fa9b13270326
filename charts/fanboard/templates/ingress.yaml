{{- if .Values.ingress.host }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "fanboard.metadata" (dict "root" . "part" "api") | nindent 2 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $.Values.ingress.host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote .Values.ingress.host }}
      http:
        paths:
          {{- range list "/" "/v1" "/mcp" "/ui" "/openapi.json" "/healthz" "/readyz" }}
          - path: {{ . }}
            pathType: {{ ternary "Exact" "Prefix" (eq . "/") }}
            backend:
              service:
                name: {{ include "fanboard.name" $ }}-api
                port: {name: http}
          {{- end }}
{{- end }}
