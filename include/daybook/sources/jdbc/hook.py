"""Airflow's JDBC hook, taught to find its driver, to do without a login and to keep secrets."""

import warnings
from pathlib import Path

import jaydebeapi
from airflow.providers.jdbc.hooks.jdbc import JdbcHook
from airflow.sdk.log import mask_secret

from daybook.sources.jdbc import drivers, jvm
from daybook.sources.jdbc.address import Address

# JayDeBeApi's own use of JPype, which no user can change.
warnings.filterwarnings("ignore", "jpype._core.* is deprecated")


class DriverFolderHook(JdbcHook):
    """`driver_path` and `driver_class` stay JdbcHook's, so the extra counts only where an admin has allowed it."""

    def __init__(self, conn_id: str) -> None:
        super().__init__(jdbc_conn_id=conn_id)
        self.address = Address.of(self.connection)
        for secret in self.address.secrets:
            mask_secret(secret)
        named = [Path(path.strip()) for path in (self.driver_path or "").split(",") if path.strip()]
        self._jars = named + drivers.folder_jars()
        found = [name for jar in self._jars for name in drivers.driver_classes(jar)]
        self._candidates = [name.strip()] if (name := self.driver_class) else found
        if not self._candidates:
            raise drivers.no_driver(self.address, " It has no driver at all.")

    def start_java(self) -> None:
        """Before JayDeBeApi does, whose JVM would take SIGTERM over and could not run Arrow."""
        jvm.start(self._jars)

    def get_conn(self) -> jaydebeapi.Connection:
        self.start_java()
        driver = drivers.choose(self._candidates, self.address)
        return jaydebeapi.connect(driver, self.address.url, self.address.properties)
