"""The tier of a shell command. Nothing here runs one."""

from claw_core.supervision.risk.shell.commands import assess_argv, assess_shell, is_known_program

__all__ = ["assess_argv", "assess_shell", "is_known_program"]
