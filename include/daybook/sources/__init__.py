"""Outside systems that Daybook reads. Each yields Arrow batches and knows nothing of where they go."""
