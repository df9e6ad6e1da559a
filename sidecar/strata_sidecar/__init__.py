"""The Strata sidecar."""
