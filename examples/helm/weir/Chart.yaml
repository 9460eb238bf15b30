apiVersion: v2
name: weir
description: An MQTT broker that never loses an acknowledged message
type: application
version: 0.1.0
kubeVersion: ">=1.27.0-0"
