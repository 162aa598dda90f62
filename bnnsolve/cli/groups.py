"""Groups of options: as dataclasses in the code, and under headings in `--help`."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

from typer.core import TyperCommand

from bnnsolve.cli.options import COMMON, HEADINGS


class GroupedCommand(TyperCommand):
    """A command whose help lists the common options first, and the others by topic."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Write a section for the arguments, and one for each heading that has options."""
        sections: dict[str, list[tuple[str, str]]] = {h: [] for h in ("Arguments", *HEADINGS)}
        for parameter in self.get_params(ctx):
            heading = getattr(parameter, "rich_help_panel", None) or COMMON
            if entry := parameter.get_help_record(ctx):
                argument = parameter.param_type_name == "argument"
                sections.setdefault("Arguments" if argument else heading, []).append(entry)
        for heading, entries in sections.items():
            if entries:
                with formatter.section(heading):
                    formatter.write_dl(entries)


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter as options of their own."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        n: p.annotation for n, p in parameters.items() if is_dataclass(p.annotation)
    }
    flat = [
        member.replace(kind=member.KEYWORD_ONLY)
        for name, parameter in parameters.items()
        for member in (
            inspect.signature(groups[name]).parameters.values() if name in groups else [parameter]
        )
    ]

    @functools.wraps(command)
    def flattened(**given: Any) -> None:
        filled = {
            name: group(**{field: given.pop(field) for field in group.__dataclass_fields__})
            for name, group in groups.items()
        }
        command(**given, **filled)

    flattened.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    flattened.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return flattened
