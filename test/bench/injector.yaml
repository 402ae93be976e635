injector: {enabled: true}
