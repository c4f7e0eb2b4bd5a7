from tests.dispatch.conftest import hook, room, stopped_room  # noqa: F401
