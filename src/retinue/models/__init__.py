"""Models by name, and the adapters that speak to them."""

from retinue.core.types.sdk import ModelListing
from retinue.models.registry import Models

__all__ = ["ModelListing", "Models"]
