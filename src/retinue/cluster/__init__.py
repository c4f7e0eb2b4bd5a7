"""Several machines, with Temporal to place sessions on them. It needs the `cluster` extra."""
