"""Prepares the local Airflow's database, and applies airflow_settings.yaml to it as Astro would."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from daybook import settings
from daybook.errors import PermanentError
from daybook.local.home import Home

SETTINGS_FILE = settings.PROJECT_ROOT / "airflow_settings.yaml"
# Addresses of the containers in docker-compose.override.yml.
CRATEDB_HOST = "cratedb"
S3_URL = "http://seaweedfs:8333"
STAND_INS_URL = "http://stand-ins:8070"
PRICES_FILE = "prices.db"  # relative, so that it moves with the state folder
CONNECTION_FIELDS = ("conn_type", "host", "schema", "login", "password", "port", "extra")

Fields = dict[str, Any]
Sections = dict[str, list[Fields]]


def migrate(home: Home) -> None:
    stamp = home.airflow / "migrated-for"
    airflow_version = version("apache-airflow-core")
    if (home.airflow / "airflow.db").exists() and stamp.exists() and stamp.read_text() == airflow_version:
        return
    from airflow.utils.db import initdb

    initdb()
    stamp.write_text(airflow_version)


def read_settings(path: Path = SETTINGS_FILE) -> Sections:
    try:
        sections = yaml.safe_load(path.read_bytes())["airflow"]
        return {name: list(sections.get(name) or []) for name in ("connections", "variables", "pools")}
    except yaml.MarkedYAMLError as error:
        # Not the parser's own message: it quotes the line, which may hold a password.
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise PermanentError(f"{path} is not valid YAML near line {line}: {error.problem}. Mend it.") from None
    except (KeyError, TypeError, AttributeError):
        raise PermanentError(f"{path} needs the key `airflow`, with a list of `connections` below it.") from None


def connections(sections: Sections, addresses: dict[str, str]) -> dict[str, Fields]:
    """The file's connections, as non-empty fields by id, with each container in `addresses` replaced."""
    found = {}
    for entry in sections["connections"]:
        fields = {name.removeprefix("conn_"): value for name, value in entry.items() if value}
        if "type" in fields:
            fields["conn_type"] = fields.pop("type")
        if extra := fields.get("extra"):
            fields["extra"] = extra if isinstance(extra, str) else json.dumps(extra)
            for container, local in addresses.items():
                fields["extra"] = fields["extra"].replace(container, local)
        if "id" in fields and ("conn_type" in fields or "uri" in fields):
            found[fields.pop("id")] = fields
    return found


def apply(home: Home, sections: Sections, addresses: dict[str, str]) -> None:
    from airflow.models import Connection, Pool, Variable
    from airflow.utils.session import create_session
    from sqlalchemy import select

    with create_session() as session:
        stored = {connection.conn_id: connection for connection in session.scalars(select(Connection))}
        for conn_id, fields in connections(sections, addresses).items():
            if (embedded := _embedded_default(fields)) is not None:
                if conn_id not in stored:  # created once: after that it is the user's
                    session.add(Connection(conn_id=conn_id, **embedded))
                elif stored[conn_id].host == str(home.folder / PRICES_FILE):  # as release 0.1.0 stored it
                    stored[conn_id].host = PRICES_FILE
                continue
            if "conn_type" not in fields:
                parsed = Connection(conn_id=conn_id, uri=fields["uri"])
                fields = {name: getattr(parsed, name) for name in CONNECTION_FIELDS}
            connection = stored.get(conn_id) or Connection(conn_id=conn_id)
            for name in CONNECTION_FIELDS:
                if fields.get(name):
                    setattr(connection, name, fields[name] if name == "port" else str(fields[name]))
            session.add(connection)
    for entry in sections["variables"]:
        if entry.get("variable_name") and entry.get("variable_value"):
            Variable.set(entry["variable_name"], str(entry["variable_value"]))
    for entry in sections["pools"]:
        if entry.get("pool_name") and entry.get("pool_slot"):
            description = entry.get("pool_description") or ""
            Pool.create_or_update_pool(entry["pool_name"], entry["pool_slot"], description, include_deferred=False)


def _embedded_default(fields: Fields) -> Fields | None:
    """What serves in place of a container that is not running, or None for any other connection."""
    if fields.get("host") == CRATEDB_HOST:
        return {"conn_type": "sqlite", "host": PRICES_FILE}
    if any(container in fields.get("extra", "") for container in (S3_URL, STAND_INS_URL)):
        return {"conn_type": fields["conn_type"]}
    return None
