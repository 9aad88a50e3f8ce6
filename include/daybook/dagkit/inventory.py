"""The four DAGs that Daybook ships, by id, with the title people see."""

JOBS = {
    "ebay_hook": "eBay sales",
    "xeroworkflowmax_hook": "WorkflowMax",
    "financial_data_import": "S&P 500 prices",
    "upload_file_to_S3": "Files to S3",
}
EXPORT_VENDORS = {"ebay_hook": "ebay", "xeroworkflowmax_hook": "workflowmax"}
