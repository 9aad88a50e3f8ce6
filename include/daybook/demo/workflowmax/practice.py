"""A generated design practice. Time and costs add up to invoices, and payments to what each invoice has been paid.

Each job follows from its first day alone, so a restart changes nothing and the data follows today's date.
"""

import random
import time
import uuid
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

Json = dict[str, Any]

RESOURCES = ("clients", "jobs", "timesheets", "invoices", "payments", "quotes", "staff")
# Where a record's value for the `status` parameter is kept. It is never sent.
STATUS = "_status"

_FOUNDED = date(2020, 1, 6)
_WORK = ("Brand refresh", "Site survey", "Annual report", "Shop fit-out", "Café signage", "Planning application")
_TASKS = ("Design", "Drafting", "Meetings")


class Practice:
    def __init__(self, days: int, staff: int, clients: int, clock: Callable[[], float] = time.time) -> None:
        self.clock = clock
        self._staff, self._clients = staff, clients
        self._today = self._date()
        self._first_day = self._today - timedelta(days)
        self._records: dict[str, list[Json]] = {}

    @property
    def records(self) -> dict[str, list[Json]]:
        """Each resource's records, oldest first. Changes to them last until the date changes."""
        if not self._records or self._today != self._date():
            self._today = self._date()
            self._records = {resource: [] for resource in RESOURCES}
            self._records["staff"] = [_person(number) for number in range(1, self._staff + 2)]
            self._records["staff"][-1] |= {STATUS: "deleted", "deletedAt": _moment(self._first_day)}
            self._records["clients"] = [_client(number) for number in range(1, self._clients + 1)]
            for day in range(self._first_day.toordinal(), self._today.toordinal()):
                for person in range(self._staff):
                    if (day + 3 * person) % 14 == 0:  # everyone starts a job every fortnight
                        self._add_job(date.fromordinal(day), person)
            for records in self._records.values():
                records.sort(key=lambda record: record["createdAt"])
        return self._records

    def _date(self) -> date:
        return datetime.fromtimestamp(self.clock(), UTC).date()

    def _add_job(self, start: date, person: int) -> None:
        number = f"{start:%y%m%d}-{person + 1}"
        dice, end = random.Random(number), start + timedelta(14)
        client, staff = dice.choice(self._records["clients"]), self._records["staff"][person]
        parties = {"clientUUID": client["uuid"], "contactUUID": client["contacts"][0]["uuid"]}
        outcome = dice.choices(("completed", "on-hold", "cancelled", "deleted"), (17, 1, 1, 1))[0]
        status = outcome if end < self._today else "standard"
        job = _record("job", number, start, status) | {
            "jobNumber": f"J{number}",
            "name": dice.choice(_WORK),
            "description": "Generated job.\nNo real client is behind it.",
            "clientUUID": client["uuid"],
            "clientContactUUID": parties["contactUUID"],
            "jobStatusUUID": _uuid("status", status),
            "jobManagerUUID": staff["uuid"],
            "priority": dice.choice(("Low", "Normal", "High")),
            "budget": Decimal(dice.randrange(60, 120) * 100),
            "excludeEstimatedBillings": False,
            "capacityReducing": False,
            "taskInvoiceRate": "Staff",
            "startDate": str(start),
            "dueDate": str(end),
            "completedDate": str(end) if status == "completed" else None,
            "deletedAt": _moment(end) if status == "deleted" else None,
            "tasks": [{"uuid": _uuid(name, number), "name": name, "billable": True} for name in _TASKS],
            "costs": [_cost(f"{number}-{index}", start, dice) for index in range(dice.randrange(3))],
            "staffAssigned": [{"uuid": staff["uuid"]}],
            "customFields": [],
            **dict.fromkeys(("clientOrderNumber", "jobCategoryUUID", "clientManagerUUID", "estimatedBillings")),
        }
        self._records["jobs"].append(job)
        self._records["quotes"].append(_quote(job, parties, start, status))
        workdays = [day for day in (start + timedelta(n) for n in range(14)) if day.weekday() < 5 and day < self._today]
        entries = [_timesheet(job, staff, day, dice) for day in workdays]
        self._records["timesheets"] += entries
        if status in ("completed", "cancelled"):
            self._add_invoice(job, parties, entries, end, paid_on=end + timedelta(dice.randrange(7, 50)))

    def _add_invoice(self, job: Json, parties: Json, entries: list[Json], day: date, paid_on: date) -> None:
        number = job["jobNumber"][1:]
        status = "cancelled" if job[STATUS] == "cancelled" else "draft" if (self._today - day).days < 4 else "approved"
        billed = [entry["wip"] for entry in entries if entry["billable"]]
        amount = sum(wip["chargeAmount"] for wip in billed) + sum(c["quantity"] * c["unitPrice"] for c in job["costs"])
        paid = status == "approved" and paid_on < self._today
        invoice = _record("invoice", number, day, status) | parties | _amounts(Decimal(amount))
        invoice |= {
            "invoiceNumber": None if status == "draft" else f"INV-{number}",
            "status": status.title(),
            "type": "Final",
            "mode": "Actual time and costs",
            "description": job["name"],
            "date": str(day),
            "dueDate": str(day + timedelta(30)),
            "datePaid": str(paid_on) if paid else None,
            "progressDate": None,
            "amountPaid": invoice["amountIncTax"] if paid else 0,
            "fixedPrice": False,
            "sent": status == "approved",
            "jobs": [{"uuid": job["uuid"], "number": job["jobNumber"], "name": job["name"]}],
        }
        self._records["invoices"].append(invoice)
        if status == "approved":
            for wip in billed:
                wip["invoice"] = {"invoiceUUID": invoice["uuid"], "invoiceAmount": wip["chargeAmount"]}
        if paid:
            payment = {"invoiceUUID": invoice["uuid"], "amount": invoice["amountIncTax"], "date": str(paid_on)}
            self._records["payments"].append(_record("payment", number, paid_on) | payment | {"reference": number})


def _person(number: int) -> Json:
    return _record("staff", number, _FOUNDED, "active") | {
        "firstName": "Generated",
        "lastName": f"Staff {number}",
        "role": "Designer",
        "contactDetails": {"email": f"staff{number}@example.com", "phone": None, "mobile": None},
        "payrollCode": f"{number:04}",
        "baseRate": Decimal("54.50"),
        "billableRate": Decimal(120 + number % 4 * 15),
        "deletedAt": None,
    }


def _client(number: int) -> Json:
    archived = number % 8 == 0
    contact = {"salutation": None, "firstName": "Generated", "position": "Director", "includeInEmails": True}
    return _record("client", number, _FOUNDED, "archived" if archived else "active") | {
        "name": f"Generated Client {number} Ltd",
        "exportCode": f"{number:05}",
        "prospect": False,
        "archived": archived,
        "favorite": number == 1,
        "contactDetails": {
            "email": f"client{number}@example.com",
            "phone": "+64 9 555 0100",
            "fax": None,
            "website": None,
        },
        "addresses": [{"type": "Street", "default": True, "address": f"{number} Example Road", "city": "Auckland"}],
        # Contact 0 is an agent who acts for several clients.
        "contacts": [
            {"uuid": _uuid("contact", n), **contact, "lastName": f"Contact {n}", "primary": n == number}
            for n in ((number, 0) if number % 3 == 0 else (number,))
        ],
        "billingDetails": {"markup": 15},
        "customFields": [],
        **dict.fromkeys(("referralSource", "clientManagerUUID", "jobManagerUUID")),
    }


def _cost(number: str, day: date, dice: random.Random) -> Json:
    unit_cost = Decimal(dice.randrange(500, 20_000, 20)) / 100
    return _record("cost", number, day) | {
        "date": str(day),
        "name": dice.choice(("Printing", "Travel", "Materials")),
        "type": "Product",
        "quantity": dice.randrange(1, 5),
        "unitCost": unit_cost,
        "unitPrice": unit_cost * Decimal("1.15"),
        "actual": True,
        "billable": True,
        **dict.fromkeys(("costCode", "costUUID", "supplierUUID", "phaseUUID", "note")),
    }


def _timesheet(job: Json, staff: Json, day: date, dice: random.Random) -> Json:
    minutes, task, billable = dice.randrange(180, 481, 30), dice.choice(job["tasks"]), dice.random() < 0.9
    rate, cost = staff["billableRate"], staff["baseRate"]
    return _record("timesheet", f"{job['jobNumber']} {day}", day) | {
        "date": str(day),
        "time": minutes,
        "billable": billable,
        "note": f"{task['name']} for {job['name'].lower()}",
        "job": {name: job[name] for name in ("uuid", "jobNumber", "name")},
        "jobTask": {"uuid": task["uuid"], "name": task["name"], "label": None},
        "staff": {name: staff[name] for name in ("uuid", "firstName", "lastName")},
        "wip": {
            "baseRate": cost,
            "costAmount": cost * minutes / 60,
            "chargeRate": rate * billable,
            "chargeAmount": rate * billable * minutes / 60,
            "standardRate": rate,
            "standardAmount": rate * minutes / 60,
            "invoice": None,
        },
        **dict.fromkeys(("startTime", "endTime", "submittedAt")),
    }


def _quote(job: Json, parties: Json, day: date, job_status: str) -> Json:
    status = {"cancelled": "declined", "deleted": "draft", "on-hold": "revised", "standard": "issued"}.get(
        job_status, "accepted"
    )
    return (_record("quote", job["jobNumber"], day, status) | parties | _amounts(job["budget"])) | {
        "quoteNumber": f"Q{job['jobNumber'][1:]}",
        "quoteName": job["name"],
        "status": status.title(),
        "type": "Quote",
        "salespersonUUID": job["jobManagerUUID"],
        "job": {"uuid": job["uuid"], "number": job["jobNumber"]},
        "jobMasterQuote": True,
        "fixedPrice": False,
        "sent": status != "draft",
        "budget": job["budget"],
        "validFrom": str(day),
        "validTo": str(day + timedelta(30)),
        "acceptedDeclinedDate": _moment(day) if status in ("accepted", "declined") else None,
        "tasks": job["tasks"],
        "costs": [],
        "customFields": [],
        **dict.fromkeys(("description", "lead", "costAmountExTax")),
    }


def _amounts(before_tax: Decimal) -> Json:
    return {"amountExTax": before_tax, "amountIncTax": round(before_tax * Decimal("1.15"), 2)}


def _record(kind: str, name: object, day: date, status: str | None = None) -> Json:
    record = {"uuid": _uuid(kind, name), "createdAt": _moment(day), "updatedAt": _moment(day)}
    return record | {STATUS: status} if status else record


def _uuid(kind: str, name: object) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{kind} {name}"))


def _moment(day: date) -> str:
    return f"{day}T09:00:00.000000Z"
