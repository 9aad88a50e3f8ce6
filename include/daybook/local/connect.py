"""`daybook connect`: walks through a vendor's consent page to get the first refresh token."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import click

from daybook.errors import PermanentError
from daybook.local.opening import open_airflow

if TYPE_CHECKING:
    from daybook.sources.api.hook import ApiHook
    from daybook.sources.api.oauth import Consent, Tokens

Hook = TypeVar("Hook", bound="ApiHook")
Command = Callable[..., None]


@click.group()
def connect() -> None:
    """Sign in to eBay or WorkflowMax, and fill in its connection."""


def _vendor_command(function: Command) -> click.Command:
    options = (
        click.option("--conn-id", default=f"{function.__name__}_api", show_default=True, help="Connection to fill in."),
        click.option("--print", "show", is_flag=True, help="Store nothing: print it, for Astro or a remote Airflow."),
        click.option("--api-url", help="Replaces every host of the vendor, for a proxy or stand-in."),
    )
    for option in reversed(options):
        function = option(function)
    return connect.command()(function)


@_vendor_command
@click.option("--sandbox/--production", default=None, help="The keyset's environment.  [default: production]")
@click.option("--marketplace", help="Such as EBAY_GB.  [default: EBAY_US]")
@click.option("--no-signing-key", is_flag=True, help="Make no key. Only EU and UK sellers need one.")
def ebay(conn_id: str, show: bool, no_signing_key: bool, **extra: object) -> None:
    """Needs a keyset and a RuName from developer.ebay.com, and the seller's login."""
    open_airflow()
    from daybook.sources.ebay.hook import EbayHook

    draft = _Draft.begin(EbayHook, conn_id, extra)
    hook = draft.hook(EbayHook)
    draft.extra |= {"marketplace": hook.marketplace, "sandbox": hook.sandbox}
    ru_name = click.prompt("RuName (eBay Redirect URL name)").strip().strip("\"'")
    if "://" in ru_name:
        raise PermanentError("eBay wants the RuName, not an address. It is under User Tokens in the developer portal.")
    if not no_signing_key:
        draft.extra |= hook.create_signing_key()  # first, so that wrong keys show before the trip to the browser
    draft.take_refresh_token(hook.exchange(_code(hook.consent(ru_name)), ru_name))
    draft.finish(EbayHook, show)
    click.echo(draft.hook(EbayHook).check())


@_vendor_command
def workflowmax(conn_id: str, show: bool, **extra: object) -> None:
    """Needs an app from developer.workflowmax.com, and a login that may authorise third parties."""
    open_airflow()
    from daybook.sources.workflowmax.hook import WorkflowMaxHook, organisations

    draft = _Draft.begin(WorkflowMaxHook, conn_id, extra)
    hook = draft.hook(WorkflowMaxHook)
    redirect_uri = click.prompt("Redirect address, exactly as in the app's settings").strip().strip("\"'")
    if not redirect_uri.startswith("https://"):
        raise PermanentError(
            "WorkflowMax needs a redirect address that begins with https://. Nothing has to run there."
        )
    tokens = hook.exchange(_code(hook.consent(redirect_uri)), redirect_uri)
    draft.take_refresh_token(tokens)
    if len(offered := organisations(tokens)) > 1:
        draft.extra["account_id"] = click.prompt("Organisation", type=click.Choice(offered, case_sensitive=False))
    elif offered:
        draft.extra["account_id"] = offered[0]
    # No trial call: it would spend the token, which belongs to the Airflow that will use it.
    draft.finish(WorkflowMaxHook, show)
    click.echo("The token works once, so give it to one Airflow only. Check it there with Test or `daybook doctor`.")


def _code(consent: Consent) -> str:
    with suppress(ImportError):
        import readline  # noqa: F401  Without it, macOS terminals cut a pasted line off at 1,024 characters.

    def parse(pasted: str) -> str:
        try:
            return consent.code(pasted)
        except PermanentError as error:
            raise click.BadParameter(str(error)) from None  # click asks again

    click.echo(f"\nOpen this link, sign in and agree:\n\n{consent.link}\n")
    click.echo("The page that follows may fail to load. Only its address matters.")
    return str(click.prompt("Paste that address", value_proc=parse))


@contextmanager
def _stored(conn_id: str) -> Iterator[tuple[Any, Any]]:
    """A database session, and the connection's row: a blank one, not yet added, if there is none."""
    from airflow.models.connection import Connection
    from airflow.utils.session import create_session
    from sqlalchemy import select

    with create_session() as session:
        yield session, session.scalar(select(Connection).filter_by(conn_id=conn_id)) or Connection(conn_id=conn_id)


@dataclass(repr=False)
class _Draft:
    """A connection being filled in."""

    conn_id: str
    login: str = ""
    password: str = ""
    extra: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def begin(cls, vendor: type[ApiHook], conn_id: str, options: dict[str, object]) -> _Draft:
        """Start from the stored connection, so that signing in again needs only the browser."""
        from airflow.models.connection import sanitize_conn_id

        draft = cls(conn_id.strip())
        if sanitize_conn_id(draft.conn_id) != draft.conn_id:
            raise PermanentError(f"Airflow does not allow the id {conn_id!r}. Use letters, digits and underscores.")
        if draft.conn_id.endswith("_demo"):
            raise PermanentError("Ids that end in _demo are kept for generated data. Choose another --conn-id.")
        with _stored(draft.conn_id) as (_, stored):
            if stored.conn_type:
                if stored.conn_type != vendor.conn_type:
                    raise PermanentError(f"{conn_id} has the type {stored.conn_type}. Choose another --conn-id.")
                draft = cls(draft.conn_id, stored.login or "", stored.password or "", stored.extra_dejson)
        draft.extra |= {name: value for name, value in options.items() if value is not None}
        draft.login = click.prompt(vendor.login_label, default=draft.login or None).strip()
        label = f"{vendor.password_label} (hidden{'; Enter keeps the stored one' if draft.password else ''})"
        draft.password = click.prompt(label, draft.password or None, hide_input=True, show_default=False).strip()
        return draft

    def hook(self, vendor: type[Hook]) -> Hook:
        from airflow.sdk import Connection

        fields: dict[str, Any] = {"login": self.login, "password": self.password, "extra": json.dumps(self.extra)}
        return vendor(self.conn_id, Connection(conn_id=self.conn_id, conn_type=vendor.conn_type, **fields))

    def take_refresh_token(self, tokens: Tokens) -> None:
        if not tokens.refresh:
            raise PermanentError("The reply held no refresh token. Allow offline access in the app's settings.")
        self.extra["refresh_token"] = tokens.refresh

    def finish(self, vendor: type[ApiHook], show: bool) -> None:
        variable = f"AIRFLOW_CONN_{self.conn_id.upper()}"
        if variable in os.environ:
            click.echo(f"\n{variable} is set and would hide a stored connection, so nothing is stored.")
        if show or variable in os.environ:
            self._print(vendor, variable)
        else:
            with _stored(self.conn_id) as (session, stored):
                stored.conn_type, stored.login, stored.password = vendor.conn_type, self.login, self.password
                stored.extra = json.dumps(self.extra)
                session.add(stored)
            click.secho(f"\nStored the connection {self.conn_id}.", fg="green")

    def _print(self, vendor: type[ApiHook], variable: str) -> None:
        whole = {"conn_type": vendor.conn_type, "login": self.login, "password": self.password, "extra": self.extra}
        click.echo(f"\nThese are secrets. Either edit {self.conn_id} under Admin > Connections:\n")
        click.echo(f"  {vendor.login_label}: {self.login}\n  {vendor.password_label}: {self.password}")
        for name, value in self.extra.items():
            click.echo(f"  {name}: {value}")
        click.echo(f"\nor set the environment variable {variable} to:\n\n{json.dumps(whole)}\n")
