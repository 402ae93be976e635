apiVersion: v2
name: stocktake
description: Keeps an SBOM for every image that runs in chosen namespaces
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.34.0-0"
keywords: [sbom, security, supply-chain]
