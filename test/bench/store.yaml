store: {enabled: true}
