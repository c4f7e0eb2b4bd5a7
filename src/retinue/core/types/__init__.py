"""The records that the SDK returns and the API renders."""
