"""What the vendors' APIs share: HTTP, OAuth, and tables declared as data. docs/extending.md shows how to use it."""
