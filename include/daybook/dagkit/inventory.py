"""The four DAGs that Daybook ships, by id, with the title people see."""

JOBS = {
    "ebay_hook": "eBay sales",
    "xeroworkflowmax_hook": "WorkflowMax",
    "financial_data_import": "S&P 500 prices",
    "upload_file_to_S3": "Files to S3",
}
EXPORT_VENDORS = {"ebay_hook": "ebay", "xeroworkflowmax_hook": "workflowmax"}
# For the forms, which may not import the declarations: those load Arrow.
API_TABLES = {
    "ebay": "orders, order_line_items, transactions, transaction_fees, payouts",
    "workflowmax": "clients, contacts, jobs, job_costs, timesheets, invoices, payments, quotes, staff",
}
