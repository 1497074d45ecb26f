"""Print the API reference, from the signatures and docstrings of the public names."""

import inspect
import re
from importlib import import_module

MODULES = (
    "",
    ".estimators",
    ".selection",
    ".networks",
    ".scaling",
    ".cuts",
    ".fields",
    ".exact",
    ".losses",
    ".io",
    ".report",
)


def signature(item):
    """Without annotations, whose spelling varies between versions of Python and NumPy."""
    kept = [
        each.replace(annotation=each.empty)
        for name, each in inspect.signature(item).parameters.items()
        if name != "self"
    ]
    return str(inspect.Signature(kept))


def as_markdown(docstring):
    lead, *sections = re.split(r"^(\w+)\n-+\n", inspect.cleandoc(docstring or ""), flags=re.MULTILINE)
    parts = [re.sub(r"(?ms)^>>>.*", lambda example: f"```pycon\n{example[0].strip()}\n```", lead).strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            parts.append(f"```pycon\n{body.strip()}\n```")
            continue
        body, _, remark = body.strip().partition("\n\n")
        entries = re.findall(r"^(\S.*?)(?: : (.*))?\n?((?:^ +.*\n?)*)$", body, flags=re.MULTILINE)
        lines = [
            f"- `{name}`" + f" ({kind})" * bool(kind) + f": {' '.join(text.split())}" * bool(text)
            for name, kind, text in entries
        ]
        parts += [f"{title}:", "\n".join(lines), remark]
    return "\n\n".join(filter(None, parts))


def members(kind):
    """Public methods and properties, with those inherited from infocut's own classes."""
    found = {}
    for base in reversed(kind.__mro__):
        if base.__module__.startswith("infocut"):
            found |= {name: own for name, own in vars(base).items() if not name.startswith("_")}
    for name, own in found.items():
        # scikit-learn adds these to its subclasses.
        if re.fullmatch(r"set_\w+_request", name):
            continue
        if isinstance(own, classmethod) or inspect.isfunction(own):
            name, own = name + signature(getattr(kind, name)), getattr(kind, name)
        elif not (isinstance(own, property) or hasattr(own, "attrname")):
            continue
        summary = " ".join((own.__doc__ or "").partition(">>>")[0].split())
        yield f"- `{name}`" + f": {summary}" * bool(summary)


def entry(name, item):
    is_class = inspect.isclass(item)
    # Results and fields come from functions, and users do not construct them.
    is_built = not is_class or hasattr(item, "estimate") or hasattr(item, "get_params") or name == "GaussianField"
    parts = [f"### {name}", f"`{name}{signature(item)}`" if is_built else "", as_markdown(item.__doc__)]
    if is_class and (listed := "\n".join(members(item))):
        parts += ["Members:", listed]
    return "\n\n".join(filter(None, parts))


def reference():
    parts, seen = ["# API reference", "`make api` builds this page from the docstrings."], set()
    for suffix in MODULES:
        module = import_module(f"infocut{suffix}")
        parts += [f"## {module.__name__}", as_markdown(module.__doc__)]
        for name in module.__all__:
            if callable(item := getattr(module, name)) and item not in seen:
                seen.add(item)
                parts.append(entry(name, item))
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(reference())
