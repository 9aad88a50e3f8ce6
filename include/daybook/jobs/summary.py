"""What a job returns. It becomes the task's XCom, so it holds counts and locations, never rows or secrets."""

from typing import Any, Literal, TypedDict


class Summary(TypedDict):
    count: int
    unit: Literal["rows", "files"]
    headline: str  # one sentence for people
    locations: list[str]  # where the data now is: paths, s3:// addresses or a table
    generated: bool  # true when the data came from a stand-in
    details: dict[str, Any]
