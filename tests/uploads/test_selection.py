import os
import re

import pytest
from airflow.sdk.exceptions import AirflowSkipException

from daybook.errors import PermanentError
from daybook.jobs.upload import upload_files
from daybook.sinks.uploads.reading import FileChangedError, opened
from daybook.sinks.uploads.selection import select
from daybook.storage.s3.address import parse_address

ACCENTED = "cafe\u0301.txt"
VISIBLE = ["a.pdf", "a1.txt", "a[1].txt", ACCENTED, "docs/b.pdf", "docs/deep/c.pdf"]
HIDDEN = [".env", ".git/config", "docs/~$b.xlsx", "docs/.~lock.b.ods#", "docs/.b.swp", "docs/Thumbs.db"]


def names(root, source):
    return [file.name for file in select(root, source)]


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        (["", " ", ".", "./", "*", "**", "**/*", "**/**/**"], VISIBLE),
        (["docs", "docs/", " ./docs ", "docs/**", "d*", '"docs"'], VISIBLE[4:]),
        (["docs/b.pdf", "docs\\b.pdf", "docs//b.pdf", "*/*.pdf"], ["docs/b.pdf"]),
        (["*.pdf"], ["a.pdf"]),
        (["**/*.pdf"], ["a.pdf", *VISIBLE[4:]]),
        (["a[1].txt"], ["a[1].txt"]),
        (["a[0-9].txt"], ["a1.txt"]),
        (["café.txt", "café*"], [ACCENTED]),
        ([".env", ".e*"], [".env"]),
        ([".git"], [".git/config"]),
        (["docs/~$b.xlsx", "**/~$*"], ["docs/~$b.xlsx"]),
    ],
)
def test_what_a_source_means(root, write, sources, expected):
    write(dict.fromkeys(VISIBLE + HIDDEN, b"x"))
    assert {source: names(root, source) for source in sources} == dict.fromkeys(sources, expected)


def test_parent_folders_and_absolute_paths_are_refused(root, write):
    write({"a/b": b"", "../outside": b""})
    for source in ("../outside", "a/../../outside", "..\\outside", "*/..", str(root / "a"), "/a", "~/a", "C:\\a"):
        with pytest.raises(PermanentError, match=re.escape(f"Give a path below {root}.")):
            select(root, source)


@pytest.mark.parametrize("target", ["../uploads-private", "../uploads-private/secret"])
@pytest.mark.parametrize("source", ["", "link", "l*", "link/secret", "**/secret"])
def test_links_that_lead_outside_are_refused(root, write, source, target):
    write({"../uploads-private/secret": b""})
    (root / "link").symlink_to(target)
    with pytest.raises(PermanentError, match="'link' is a link that leads out"):
        select(root, source)


def test_a_folder_that_becomes_a_link_after_the_listing_is_not_read(root, write):
    write({"a/file": b"public", "../private/file": b"secret"})
    [file] = select(root, "")
    (root / "a").rename(root / "b")
    (root / "a").symlink_to("../private")
    with pytest.raises(FileChangedError), opened(file):
        pass


def test_links_inside_are_followed_but_not_in_circles(root, write):
    write({"a/file": b""})
    (root / "alias").symlink_to("a/file")
    (root / "a/up").symlink_to("..")
    os.mkfifo(root / "pipe")
    assert names(root, "") == ["a/file", "alias"]
    (root / "broken").symlink_to("gone")
    with pytest.raises(PermanentError, match="link to nothing"):
        select(root, "")


def test_no_match_is_red_and_an_empty_default_is_a_skip(root, write):
    write({".gitkeep": b"", "empty/.gitkeep": b""})
    with pytest.raises(AirflowSkipException):
        upload_files()
    for source in ("missing.csv", "*.csv", "empty"):
        with pytest.raises(PermanentError, match="matches no file"):
            upload_files(source=source)
    with pytest.raises(PermanentError, match="DAYBOOK_UPLOAD_ROOT"):
        select(root / "missing", "")


@pytest.mark.parametrize(
    ("bucket", "prefix"),
    [
        ("name", "a/b"),
        (" name/ ", " /a//b/ "),
        ("s3://name/a/b/", ""),
        ("S3://name/a", "/b"),
        ("arn:aws:s3:::name", "a\\b"),
    ],
)
def test_an_address_may_be_pasted(bucket, prefix):
    assert parse_address(bucket, prefix) == ("name", "a/b/")


@pytest.mark.parametrize(
    ("bucket", "prefix"),
    [("https://host/name", ""), ("s3://key:hunter2@name", ""), ("s3://", ""), ("name", "../x"), ("name", "s3://b/c")],
)
def test_a_doubtful_address_is_refused(bucket, prefix):
    with pytest.raises(PermanentError) as refused:
        parse_address(bucket, prefix)
    assert "hunter2" not in str(refused.value)
