"""WorkflowMax's v2 JSON API. docs/workflowmax.md describes the set-up and the limits."""
