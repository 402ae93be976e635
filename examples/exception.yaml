# Sets Log4Shell aside for the namespace demo, in every image that has log4j-core.
#
# In the namespace where Stocktake is installed, the same exception would cover the whole cluster.
apiVersion: stocktake.dev/v1alpha1
kind: VulnerabilityException
metadata:
  name: log4shell
  namespace: demo
spec:
  advisory: CVE-2021-44228
  package: log4j-core
  # To cover only some images:
  # image: registry.example/shop/*
  status: not_affected
  justification: vulnerable_code_not_present
  statement: The jar does not contain JndiLookup.class.
  # The finding comes back then. Choose the day on which someone should look at it again.
  expiresAt: "2030-01-01T00:00:00Z"
