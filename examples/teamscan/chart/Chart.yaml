apiVersion: v2
name: team-scan
description: SBOMs for one namespace, in a bucket of its own.
version: 1.0.0
