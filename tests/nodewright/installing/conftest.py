from tests.support.installing import host, looked_up, manager, models

__all__ = ["host", "looked_up", "manager", "models"]
