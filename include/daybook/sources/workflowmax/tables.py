"""WorkflowMax's tables. After a change here, run `python -m daybook.sources.reference > docs/tables.md`.

The field names come from third parties, so every table keeps what its columns miss.
"""

from functools import partial

from daybook.sources.api.kinds import BOOLEAN, DATE, DECIMAL, INTEGER, JSON, TIMESTAMP
from daybook.sources.api.tables import Column, Table

table = partial(Table, key=("uuid",), keeps_other_fields=True)

_UUID = Column("uuid", "uuid")
_HISTORY = (Column("created_at", "createdAt", TIMESTAMP), Column("updated_at", "updatedAt", TIMESTAMP))
_AMOUNTS = (Column("amount_ex_tax", "amountExTax", DECIMAL), Column("amount_inc_tax", "amountIncTax", DECIMAL))
_CUSTOM_FIELDS = Column("custom_fields", "customFields", JSON)

CLIENTS = table(
    "clients",
    "Active and archived clients.",
    exported_elsewhere=("contacts",),
    columns=(
        _UUID,
        Column("name", "name"),
        Column("export_code", "exportCode"),
        Column("referral_source", "referralSource"),
        Column("client_manager_uuid", "clientManagerUUID"),
        Column("job_manager_uuid", "jobManagerUUID"),
        Column("prospect", "prospect", BOOLEAN),
        Column("archived", "archived", BOOLEAN),
        Column("favorite", "favorite", BOOLEAN),
        Column("email", "contactDetails.email"),
        Column("phone", "contactDetails.phone"),
        Column("fax", "contactDetails.fax"),
        Column("website", "contactDetails.website"),
        Column("addresses", "addresses", JSON),
        Column("billing_details", "billingDetails", JSON),
        _CUSTOM_FIELDS,
        *_HISTORY,
    ),
)

CONTACTS = table(
    "contacts",
    "Each client's active contacts. A contact of several clients has a row for each.",
    key=("client_uuid", "uuid"),
    lists=("contacts",),
    columns=(
        Column("client_uuid", "../uuid"),
        _UUID,
        Column("salutation", "salutation"),
        Column("first_name", "firstName"),
        Column("last_name", "lastName"),
        Column("position", "position"),
        Column("primary", "primary", BOOLEAN),
        Column("include_in_emails", "includeInEmails", BOOLEAN),
    ),
)

JOBS = table(
    "jobs",
    "Jobs in every status, deleted ones included.",
    exported_elsewhere=("costs",),
    columns=(
        _UUID,
        Column("job_number", "jobNumber"),
        Column("name", "name"),
        Column("description", "description"),
        Column("client_uuid", "clientUUID"),
        Column("contact_uuid", "clientContactUUID"),
        Column("client_order_number", "clientOrderNumber"),
        Column("status_uuid", "jobStatusUUID"),
        Column("category_uuid", "jobCategoryUUID"),
        Column("job_manager_uuid", "jobManagerUUID"),
        Column("client_manager_uuid", "clientManagerUUID"),
        Column("priority", "priority"),
        Column("budget", "budget", DECIMAL),
        Column("estimated_billings", "estimatedBillings", DECIMAL),
        Column("exclude_estimated_billings", "excludeEstimatedBillings", BOOLEAN),
        Column("capacity_reducing", "capacityReducing", BOOLEAN),
        Column("task_invoice_rate", "taskInvoiceRate"),
        Column("start_date", "startDate", DATE),
        Column("due_date", "dueDate", DATE),
        Column("completed_date", "completedDate", DATE),
        Column("tasks", "tasks", JSON),
        Column("staff_assigned", "staffAssigned", JSON),
        _CUSTOM_FIELDS,
        *_HISTORY,
        Column("deleted_at", "deletedAt", TIMESTAMP),
    ),
)

JOB_COSTS = table(
    "job_costs",
    "Estimated and actual costs of each job.",
    key=("job_uuid", "uuid"),
    lists=("costs",),
    dated_by="date",
    columns=(
        Column("job_uuid", "../uuid"),
        _UUID,
        Column("date", "date", DATE),
        Column("name", "name"),
        Column("cost_code", "costCode"),
        Column("cost_uuid", "costUUID", note="The entry in the price list."),
        Column("type", "type"),
        Column("quantity", "quantity", DECIMAL),
        Column("unit_cost", "unitCost", DECIMAL),
        Column("unit_price", "unitPrice", DECIMAL),
        Column("actual", "actual", BOOLEAN, "False for an estimate."),
        Column("billable", "billable", BOOLEAN),
        Column("supplier_uuid", "supplierUUID"),
        Column("phase_uuid", "phaseUUID"),
        Column("note", "note"),
        *_HISTORY,
    ),
)

TIMESHEETS = table(
    "timesheets",
    "One row for each time entry. Rates and amounts are empty on plans without work-in-progress figures.",
    dated_by="date",
    columns=(
        _UUID,
        Column("date", "date", DATE),
        Column("minutes", "time", INTEGER),
        Column("start_time", "startTime"),
        Column("end_time", "endTime"),
        Column("billable", "billable", BOOLEAN),
        Column("note", "note"),
        Column("job_uuid", "job.uuid"),
        Column("job_number", "job.jobNumber"),
        Column("job_name", "job.name"),
        Column("task_uuid", "jobTask.uuid"),
        Column("task_name", "jobTask.name"),
        Column("task_label", "jobTask.label"),
        Column("staff_uuid", "staff.uuid"),
        Column("staff_first_name", "staff.firstName"),
        Column("staff_last_name", "staff.lastName"),
        Column("base_rate", "wip.baseRate", DECIMAL),
        Column("cost_amount", "wip.costAmount", DECIMAL),
        Column("charge_rate", "wip.chargeRate", DECIMAL),
        Column("charge_amount", "wip.chargeAmount", DECIMAL),
        Column("standard_rate", "wip.standardRate", DECIMAL),
        Column("standard_amount", "wip.standardAmount", DECIMAL),
        Column("invoice_uuid", "wip.invoice.invoiceUUID"),
        Column("invoice_amount", "wip.invoice.invoiceAmount", DECIMAL),
        Column("submitted_at", "submittedAt", TIMESTAMP),
        *_HISTORY,
    ),
)

INVOICES = table(
    "invoices",
    "Draft, approved and cancelled invoices.",
    dated_by="date",
    columns=(
        _UUID,
        Column("invoice_number", "invoiceNumber", note="Empty on drafts."),
        Column("status", "status"),
        Column("type", "type"),
        Column("mode", "mode"),
        Column("description", "description"),
        Column("client_uuid", "clientUUID"),
        Column("contact_uuid", "contactUUID"),
        Column("date", "date", DATE),
        Column("due_date", "dueDate", DATE),
        Column("paid_date", "datePaid", DATE),
        Column("progress_date", "progressDate", DATE),
        *_AMOUNTS,
        Column("amount_paid", "amountPaid", DECIMAL),
        Column("fixed_price", "fixedPrice", BOOLEAN),
        Column("sent", "sent", BOOLEAN),
        Column("jobs", "jobs", JSON, "One invoice can span several jobs."),
        *_HISTORY,
    ),
)

PAYMENTS = table(
    "payments",
    "Payments received against invoices.",
    dated_by="date",
    columns=(
        _UUID,
        Column("invoice_uuid", "invoiceUUID"),
        Column("date", "date", DATE),
        Column("amount", "amount", DECIMAL),
        Column("reference", "reference"),
        *_HISTORY,
    ),
)

QUOTES = table(
    "quotes",
    "Quotes in every status.",
    columns=(
        _UUID,
        Column("quote_number", "quoteNumber"),
        Column("name", "quoteName"),
        Column("description", "description"),
        Column("status", "status"),
        Column("type", "type"),
        Column("client_uuid", "clientUUID"),
        Column("contact_uuid", "contactUUID"),
        Column("salesperson_uuid", "salespersonUUID"),
        Column("job_uuid", "job.uuid"),
        Column("job_number", "job.number"),
        Column("lead_uuid", "lead.uuid"),
        Column("lead_name", "lead.name"),
        Column("job_master_quote", "jobMasterQuote", BOOLEAN),
        Column("fixed_price", "fixedPrice", BOOLEAN),
        Column("sent", "sent", BOOLEAN),
        *_AMOUNTS,
        Column("cost_ex_tax", "costAmountExTax", DECIMAL),
        Column("budget", "budget", DECIMAL),
        Column("valid_from", "validFrom", DATE),
        Column("valid_to", "validTo", DATE),
        Column("decided_at", "acceptedDeclinedDate", TIMESTAMP),
        Column("tasks", "tasks", JSON),
        Column("costs", "costs", JSON),
        _CUSTOM_FIELDS,
        *_HISTORY,
    ),
)

STAFF = table(
    "staff",
    "Current and deleted staff.",
    columns=(
        _UUID,
        Column("first_name", "firstName"),
        Column("last_name", "lastName"),
        Column("role", "role"),
        Column("email", "contactDetails.email"),
        Column("phone", "contactDetails.phone"),
        Column("mobile", "contactDetails.mobile"),
        Column("payroll_code", "payrollCode"),
        Column("base_rate", "baseRate", DECIMAL),
        Column("billable_rate", "billableRate", DECIMAL),
        *_HISTORY,
        Column("deleted_at", "deletedAt", TIMESTAMP),
    ),
)
