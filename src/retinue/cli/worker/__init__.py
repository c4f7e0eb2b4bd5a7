"""`retinue worker`: a local agent that works for a remote Alga or Retinue."""
