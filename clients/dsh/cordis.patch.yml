- insert:
    - id: strata-sidecar
      name: strata-dsh
