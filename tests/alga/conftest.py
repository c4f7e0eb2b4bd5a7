from tests.dispatch.conftest import room, stopped_room  # noqa: F401
