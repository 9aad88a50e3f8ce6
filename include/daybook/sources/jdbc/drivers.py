"""Finds the driver for a URL among the jars."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import jpype

from daybook import settings
from daybook.errors import PermanentError
from daybook.sources.jdbc.address import Address

_SERVICE_FILE = "META-INF/services/java.sql.Driver"
# Found even in a build whose jar does not announce its driver.
_CDATA_CLASSES = ("cdata.jdbc.ebay.EbayDriver", "cdata.jdbc.xeroworkflowmax.XeroWorkflowMaxDriver")


def folder_jars() -> list[Path]:
    return sorted(settings.drivers_folder().glob("*.[jJ][aA][rR]"))


def driver_classes(jar: Path) -> list[str]:
    """The drivers in a jar, read without Java. A jar of supporting classes has none."""
    try:
        with zipfile.ZipFile(jar) as archive:
            names = set(archive.namelist())
            lines = archive.read(_SERVICE_FILE).decode().splitlines() if _SERVICE_FILE in names else []
    except (OSError, zipfile.BadZipFile) as error:
        raise PermanentError(f"{jar} is not a readable jar ({error}). Download it again, or remove it.") from None
    announced = [line.partition("#")[0].strip() for line in lines]
    known = [name for name in _CDATA_CLASSES if f"{name.replace('.', '/')}.class" in names]
    return list(dict.fromkeys(filter(None, announced + known)))


def choose(classes: Sequence[str], address: Address) -> str:
    """The first of the classes that takes the URL. Java must be running."""
    unloadable = ""
    for name in classes:
        try:
            if jpype.JClass(name)().acceptsURL(address.url):
                return name
        except (jpype.JException, TypeError, ImportError) as error:  # JPype has the last two for a missing class
            unloadable = f" {name} cannot be loaded: {address.scrub(str(error))[:150].rstrip('.')}."
    raise no_driver(address, unloadable or f" Drivers there: {', '.join(classes)[:150]}.")


def no_driver(address: Address, detail: str = "") -> PermanentError:
    return PermanentError(
        f"No driver in {settings.drivers_folder()} accepts the {address.scheme} URL of {address.conn_id}.{detail} "
        "Check the URL, or put its driver's jar into that folder."
    )
