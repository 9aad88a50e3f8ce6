"""Plain functions that join a source to a sink. Tasks call these."""
