"""The tables of dispatch."""

from sqlalchemy import MetaData

metadata = MetaData()
