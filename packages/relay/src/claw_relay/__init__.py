"""An ARC relay. Its interface is the `claw-relay` command and the wire protocol."""

__version__ = "0.2.0"
