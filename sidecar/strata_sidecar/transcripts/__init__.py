"""Conversations that other tools have saved: reading, replaying and importing them."""

from strata_sidecar.transcripts.model import Conversation, Problem, Transcripts
from strata_sidecar.transcripts.readers import read

__all__ = ["Conversation", "Problem", "Transcripts", "read"]
