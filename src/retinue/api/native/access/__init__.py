"""Routes for signing in, for each user's account, and for the audit log."""
