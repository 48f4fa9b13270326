apiVersion: v2
name: fanboard
description: A verified board, exclusive claims and a ledger for fan-outs of AI agents.
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
