"""The lists that WorkflowMax offers, how each spells its parameters, and the tables that each fills."""

from dataclasses import dataclass

from daybook.sources.api.tables import Table
from daybook.sources.workflowmax import tables

SAFE_PAGE_SIZE = 100


@dataclass(frozen=True)
class Listing:
    resource: str
    tables: tuple[Table, ...]
    statuses: str = ""  # all of them: what comes back without is unknown
    includes: str = ""
    plan_includes: str = ""  # only higher plans have these
    size_param: str = "pageSize"
    page_size: int = SAFE_PAGE_SIZE  # the largest that other clients are known to ask for
    takes_dates: bool = False


LISTINGS = (
    Listing(
        "clients",
        (tables.CLIENTS, tables.CONTACTS),
        statuses="active,archived",
        includes="contacts,contact-details,addresses,billing-details,custom-fields",
    ),
    Listing(
        "jobs",
        (tables.JOBS, tables.JOB_COSTS),
        statuses="standard,on-hold,completed,cancelled,deleted",
        includes="tasks,costs,staff,custom-fields",
        page_size=200,
    ),
    Listing("timesheets", (tables.TIMESHEETS,), plan_includes="wip", page_size=1000, takes_dates=True),
    Listing(
        "invoices",
        (tables.INVOICES,),
        statuses="draft,approved,cancelled",
        includes="jobs,details",
        size_param="pagesize",
        page_size=1000,
    ),
    Listing("payments", (tables.PAYMENTS,), size_param="pagesize"),
    Listing(
        "quotes",
        (tables.QUOTES,),
        statuses="draft,issued,accepted,declined,revised",
        includes="line-items,custom-fields",
    ),
    Listing("staff", (tables.STAFF,), statuses="active,deleted", includes="contact-details"),
)

TABLES = tuple(table for listing in LISTINGS for table in listing.tables)
