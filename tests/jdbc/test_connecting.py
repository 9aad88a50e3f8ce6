import zipfile

import pytest
from airflow.sdk import Connection
from airflow.sdk._shared.secrets_masker import redact

from daybook.errors import DaybookError, PermanentError
from daybook.sources.jdbc import checks
from daybook.sources.jdbc.address import Address
from tests import servers
from tests.exports.files import csv_rows


def failure(action, kind=PermanentError):
    with pytest.raises(DaybookError) as raised:
        action()
    message = str(raised.value)
    assert raised.type is kind, message
    assert "\n" not in message
    assert len(message) < 500
    return message


@pytest.mark.parametrize(
    ("vendor", "conn_id", "url", "table", "rows"),
    [
        ("ebay", "ebay_jdbc", " jdbc:ebay:AppId=a;\n  CallbackURL=http://localhost:33333;)\r\n", "Orders", 5000),
        ("ebay", "ebay_jdbc", '"JDBC:cdata:eBay:AppId=a;"', "Orders", 5000),
        ("workflowmax", "xeroworkflowmax_jdbc", "jdbc:xeroworkflowmax:RTK=runtime-key;", "Clients", 1),
    ],
)
def test_a_minimal_driver_with_no_login_needs_only_its_url(vendor, conn_id, url, table, rows, connect, export):
    connect(f"{vendor}_api", conn_type=vendor)
    connect(conn_id, conn_type="jdbc", host=url)
    file = export(vendor=vendor, conn_id=None)
    assert (file.parts[-3:-1], len(csv_rows(file)) - 1) == ((conn_id, table), rows)


def test_a_licence_can_come_from_a_masked_field(connect, export):
    fields = {"conn_type": "jdbc", "host": "jdbc:xeroworkflowmax:"}
    connect("db", **fields)
    assert ".lic file beside the jar" in failure(lambda: export(tables=["clients"]))

    extra = {"secret_properties": {"RTK": "never-masked-before"}}
    assert redact(extra) == {"secret_properties": {"RTK": "***"}}
    connect("db", **fields, extra=extra)
    assert csv_rows(export(tables=["clients"])) == [["Name"], ["Acme"]]


def test_no_worker_waits_for_a_browser(connect, export):
    connect("db", conn_type="jdbc", host="jdbc:ebay:InitiateOAuth=GETANDREFRESH;")
    assert "then set OAuthRefreshToken" in failure(lambda: export(tables=["clients"]))

    properties = {"InitiateOAuth": "GETANDREFRESH", "OAuthRefreshToken": "stored-token"}
    connect("db", conn_type="jdbc", host="jdbc:ebay:", extra={"secret_properties": properties})
    assert len(csv_rows(export(tables=["clients"]))) == 2


def test_a_login_that_never_ends_is_given_up(connect, drivers):
    connect("db", conn_type="jdbc", host="jdbc:ebay:Silent=1")
    assert "did not answer within 0.3 s" in failure(lambda: checks.check_connection("db", 0.3), DaybookError)


@pytest.mark.parametrize(
    "url",
    [
        "jdbc:ebay:RTK=hush1;AppId=a;CertId=hush2&hush3;",
        "jdbc:xeroworkflowmax:APIKey = hush1; Account Key='hush2;hush3';OAuthClientSecret=\"hush4\"",
        "jdbc:postgresql://h/d?user=u&password=hush1%21;hush2&sslpassword=hush3",
        "jdbc:sqlserver://h;pwd={hush1;}}hush2};accessToken=hush3",
        "jdbc:mysql://u:hush1@hush2@h/d",
        "jdbc:oracle:thin:u/hush1@//h:1521/s",
    ],
)
def test_secrets_are_found_in_every_style_of_url(url):
    address = Address.of(Connection(conn_id="db", conn_type="jdbc", host=url))
    assert "hush" not in address.scrub(url.removeprefix("jdbc:")) + repr(address)


def test_secrets_reach_no_output(connect, start_task):
    url = "jdbc:ebay:Fail=1;RTK=hush-rtk;CertId=hush-cert;APIKey=hush-api;AccountKey=hush-account;Password=hush"
    connect("db", conn_type="jdbc", host=url, extra={"secret_properties": {"DevID": "hush-dev"}})
    task = start_task({"conn_id": "db", "tables": ["orders"]}, AIRFLOW__LOGGING__LOGGING_LEVEL="DEBUG")
    output = task.communicate(timeout=90)[0]  # the driver's thread must not keep the process alive
    assert "DaybookError db: Refused jdbc:ebay:Fail=1 RTK=***" in output
    assert "hush" not in output


def test_mistakes_in_a_connection_say_what_to_do(database, connect, export):
    def message(kind=PermanentError, **changes):
        connect("db", **{**database.jdbc, **changes})
        return failure(lambda: export(tables=["a", "b"]), kind)

    url = database.jdbc["host"]
    assert message(password="wrong-password").endswith("Check the login and password of db.")
    assert message(password=None).endswith("Check the login and password of db.")
    assert "Check the database's name" in message(host=url + "x")
    assert "Check the database's name" in message(host="jdbc:sqlite:/no/such.db")
    assert "is up and reachable" in message(DaybookError, host=f"jdbc:postgresql://127.0.0.1:{servers.free_port()}/d")
    assert "has no JDBC URL" in message(host="127.0.0.1")
    assert "not names with values" in message(extra={"secret_properties": "RTK=1"})
    for wrong in (
        "jdbc:postgres://127.0.0.1/d?password=hush-hush",
        "jdbc:postgresql://127.0.0.1:x/d?password=hush-hush",
    ):
        assert "Check the URL, or put its driver's jar" in message(host=wrong)
        assert "hush" not in message(host=wrong)


def test_no_jar_and_a_broken_jar(pg, export, tmp_path, monkeypatch):
    monkeypatch.setenv("DAYBOOK_DRIVERS", str(tmp_path))
    assert checks.check_jars() == {}
    assert f"No driver in {tmp_path}" in failure(lambda: export(sql="SELECT 1"))
    with zipfile.ZipFile(tmp_path / "half.jar", "w") as jar:
        jar.writestr("META-INF/services/java.sql.Driver", "# a comment\norg.example.Absent\n")
    assert "org.example.Absent cannot be loaded" in failure(lambda: export(sql="SELECT 1"))
    (tmp_path / "driver.jar").write_text("<html>Sign in to download</html>")
    assert "driver.jar is not a readable jar" in failure(checks.check_jars)


def test_no_java(pg, start_task):
    # JPype also looks in the system's own folders, which a test cannot empty.
    hide_java = "import jpype._jvmfinder as f; f.JVMFinder.find_libjvm = lambda *_: None"
    output = start_task({"conn_id": "db", "sql": "SELECT 1"}, before=hide_java).communicate()[0]
    assert "PermanentError Java was not found, and JDBC needs it. Install Java" in output


def test_a_driver_in_the_extra_counts_only_if_an_admin_allows_it(connect, export, tmp_path, monkeypatch):
    monkeypatch.setenv("DAYBOOK_DRIVERS", str(tmp_path))
    extra = {"driver_path": str(servers.jar("h2")), "driver_class": "org.example.Absent"}
    connect("db", conn_type="jdbc", host="jdbc:h2:mem:", extra=extra)
    assert "no driver at all" in failure(lambda: export(sql="SELECT 1"))
    monkeypatch.setenv("AIRFLOW__PROVIDERS_JDBC__ALLOW_DRIVER_PATH_IN_EXTRA", "true")
    assert csv_rows(export(sql="SELECT 1"))[1] == ["1"]
    monkeypatch.setenv("AIRFLOW__PROVIDERS_JDBC__ALLOW_DRIVER_CLASS_IN_EXTRA", "true")
    assert "org.example.Absent cannot be loaded" in failure(lambda: export(sql="SELECT 1"))


def test_two_drivers_in_a_jvm_that_other_code_started(pg, connect, start_task, export_root):
    connect("ebay_jdbc", conn_type="jdbc", host="jdbc:ebay:RTK=runtime-key")
    task = start_task(
        {"conn_id": "db", "sql": "SELECT TIMESTAMPTZ '2024-01-01 00:00Z'"},
        {"conn_id": "ebay_jdbc", "tables": ["orders"]},
        before="import jpype, jpype.config; jpype.config.destroy_jvm = False; jpype.startJVM(convertStrings=True)",
        TZ="Asia/Tokyo",
    )
    assert "Exported 5,000 rows of Orders" in task.communicate(timeout=90)[0]
    assert csv_rows(export_root / "db/query/latest.csv")[1] == ["2024-01-01 00:00:00+00"]


def test_the_doctors_checks(pg, drivers):
    assert "jvm" in checks.check_java()
    assert checks.check_jars()["h2.jar"] == ["org.h2.Driver"]
    assert checks.check_connection("db").startswith("PostgreSQL 1")
