"""Registers Daybook's connection types. Airflow loads this on every command, so it imports nothing."""


def _field(label: str, description: str, **schema: object) -> dict[str, object]:
    return {"label": label, "description": description, "schema": {"type": ["string", "null"], **schema}}


def _connection_type(
    name: str, title: str, hook: str, login: str, password: str, fields: dict[str, object]
) -> dict[str, object]:
    return {
        "connection-type": name,
        "hook-name": title,
        "hook-class-name": hook,
        "ui-field-behaviour": {
            "hidden-fields": ["host", "port", "schema"],
            "relabeling": {"login": login, "password": password},
            "placeholders": {},
        },
        "conn-fields": {
            "refresh_token": _field("Refresh token", f"Get one with `daybook connect {name}`.", format="password"),
            **fields,
            "api_url": _field("API URL", f"Leave empty. Replaces every {title} host, for a proxy or stand-in."),
        },
    }


def get_provider_info() -> dict[str, object]:
    ebay_fields: dict[str, object] = {
        "marketplace": _field("Marketplace", "Such as EBAY_GB. The default is EBAY_US."),
        "sandbox": _field("Sandbox", "The keys are for eBay's sandbox.", type=["boolean", "null"], default=False),
        # Airflow masks a field whose name contains "private_key" or "secret".
        "signing_private_key": _field("Signing key", "EU and UK sellers: made by `connect`.", format="password"),
        "signing_jwe": _field("Signing key JWE", "EU and UK sellers: made by `connect`."),
    }
    workflowmax_fields: dict[str, object] = {
        "account_id": _field("Account id", "The organisation's id. Needed when the login has several."),
    }
    return {
        "package-name": "airflow-daybook",
        "name": "Daybook",
        "description": "Connections to eBay and WorkflowMax.",
        "connection-types": [
            _connection_type("ebay", "eBay", "daybook.sources.ebay.hook.EbayHook", "App ID", "Cert ID", ebay_fields),
            _connection_type(
                "workflowmax",
                "WorkflowMax",
                "daybook.sources.workflowmax.hook.WorkflowMaxHook",
                "Client id",
                "Client secret",
                workflowmax_fields,
            ),
        ],
    }
