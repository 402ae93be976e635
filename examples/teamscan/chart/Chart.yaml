apiVersion: v2
name: team-scan
description: Scans the images in one namespace, and stores their SBOMs in a dedicated bucket.
version: 1.0.0
