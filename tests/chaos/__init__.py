"""`make chaos`: tasks through three nodes, while nodes, PostgreSQL and Temporal are killed, restarted and cut off."""
