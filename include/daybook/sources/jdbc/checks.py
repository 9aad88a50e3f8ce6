"""For `daybook doctor`. Each check returns what it found, or raises a Daybook error that says how to mend it."""

from daybook.sources.jdbc import drivers, jvm


def check_java() -> str:
    """Where Java is. It is not started."""
    return str(jvm.library_path())


def check_jars() -> dict[str, list[str]]:
    """Each jar in the drivers folder, with its driver classes. Empty when JDBC is not set up. Needs no Java."""
    return {jar.name: drivers.driver_classes(jar) for jar in drivers.folder_jars()}


def check_connection(conn_id: str, seconds: float = 10) -> str:
    """Log in, and name the database. This starts Java in the calling process, which must not fork afterwards."""
    from daybook.sources.jdbc.session import open_session

    with open_session(conn_id, login_seconds=seconds) as session:
        return session.product() or "connected"
