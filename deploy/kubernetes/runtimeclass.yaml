apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: cordon
# The name of the runtime's table in containerd's config.
handler: cordon
scheduling:
  # Pods of this class go only to nodes that you have labelled as having cordon.
  nodeSelector:
    cordon-sandbox.github.io/runtime: "true"
