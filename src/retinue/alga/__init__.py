"""An SDK for Alga's agent API, which Retinue serves too. It imports nothing of the server."""
