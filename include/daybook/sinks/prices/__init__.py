"""The price database: CrateDB, PostgreSQL or a SQLite file."""
