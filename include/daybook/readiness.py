"""What is not set up yet, for the page and the doctor. Each function says what to do, or returns None."""

from daybook import connections, settings
from daybook.dagkit.alerts import CHANNELS
from daybook.jobs.export import JDBC_CONN_IDS


def exports(vendor: str) -> str | None:
    if any(map(connections.is_filled_in, (f"{vendor}_api", JDBC_CONN_IDS[vendor]))):
        return None
    return (
        f"Run `daybook connect {vendor}`, or fill in the connection {JDBC_CONN_IDS[vendor]}. "
        f"To try generated data first, trigger it with the connection {vendor}_demo."
    )


def prices() -> str | None:
    if connections.find(settings.PRICES_CONN_ID):
        return None
    return f"To load prices, add the connection {settings.PRICES_CONN_ID}, for CrateDB or PostgreSQL."


def uploads() -> str | None:
    if settings.text("DAYBOOK_S3_BUCKET"):
        return None
    return f"To upload files every day, fill in the connection {settings.S3_CONN_ID} and set DAYBOOK_S3_BUCKET."


def alerts() -> str | None:
    if any(map(connections.find, CHANNELS)):
        return None
    return f"To hear of failed and late runs, add one of these connections: {', '.join(CHANNELS)}."
