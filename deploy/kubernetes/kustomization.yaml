apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [namespaces.yaml, network.yaml, init.yaml, gate.yaml, agent.yaml]
images:
  - { name: countersign, newName: registry.example/countersign, newTag: v0.1.0 }
configMapGenerator:
  - { name: founding, namespace: countersign, files: [countersign.yaml], options: { disableNameSuffixHash: true } }
