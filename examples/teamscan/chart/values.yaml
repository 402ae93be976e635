schedule: "0 2 * * *"
format: cyclonedx-json
excludeImages: []
quota: 5Gi

# The platform team chooses the GarageCluster. This value is not in the schema, so a TeamScan cannot set it.
store: {name: garage, namespace: stocktake}
