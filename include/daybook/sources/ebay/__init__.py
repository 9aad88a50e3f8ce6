"""eBay's Fulfillment and Finances APIs. docs/ebay.md describes the set-up and the limits."""
