from support.commands import project

__all__ = ["project"]
