"""The store on PostgreSQL. It needs the `cluster` extra, and is imported only for a postgresql:// URL."""
