"""Where the originals are kept: one SQLite file for each session."""
