"""Strata's wire contract: types, error codes and the JSON codec. Imports nothing else of Strata."""

PROTOCOL_VERSION = 1
