"""The `infocut` command. Each subcommand has a module that parses, calls and prints."""

from infocut.cli._main import main

__all__ = ["main"]
