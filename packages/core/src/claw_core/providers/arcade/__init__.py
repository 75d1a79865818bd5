from claw_core.providers.arcade.provider import Arcade

__all__ = ["Arcade"]
