"""Looking after the data directory: erasing sessions, rotating old ones, and checking what is stored."""
