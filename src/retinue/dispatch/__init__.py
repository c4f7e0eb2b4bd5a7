"""Alerts in, investigations out."""
