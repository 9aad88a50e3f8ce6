"""Reads tables and queries from any JDBC driver as Arrow batches. `session.open_session` is the way in."""
