import beamsim
from beamsim.cli import options
from beamsim.cli.printing import print_json


def command(as_json: options.Json = False) -> None:
    """List the built-in scenarios, controllers and channels."""
    sections = beamsim.catalogue()
    if as_json:
        print_json(sections)
        return
    width = max(len(name) for entries in sections.values() for name in entries)
    for title, entries in sections.items():
        print(title.capitalize())
        for name, about in entries.items():
            print(f"  {name:{width}}  {about}")
