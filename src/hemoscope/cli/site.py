"""`hemoscope site`: profiles of a lab's own scale, color and cells."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from hemoscope.cli import options
from hemoscope.cli.output import progress_bar

if TYPE_CHECKING:
    from hemoscope.sites.profiles import Profile

app = Typer(help="Learn and manage site profiles.", rich_markup_mode=None)
Name = Annotated[str, Argument(metavar="NAME", help="The profile's name.")]


@app.command()
def learn(
    name: Name,
    folder: Annotated[Path, Argument(metavar="DIR", help="Photos, or a folder of single-cell images for each label.")],
    add: Annotated[bool, Option("--add", help="Keep the cells of the version in use.")] = False,
    um_per_px: options.UmPerPx = None,
    models: options.Models = None,
) -> None:
    """Learn a profile from the lab's own images, as a new version."""
    from hemoscope.film.analyzer import Analyzer
    from hemoscope.film.learning import examples_in_folder
    from hemoscope.sites.examples import Examples
    from hemoscope.sites.profiles import load_profile, save_profile, site_folder

    site_folder(name)  # refuses a bad name before the long work
    earlier = [load_profile(name).examples] if add else []
    with progress_bar("Learning") as progress:
        examples, left_out = examples_in_folder(folder, Analyzer(models, um_per_px, threads=1), progress)
    profile = save_profile(name, Examples.joined([*earlier, examples]))
    Analyzer(models, site=name)  # fits the profile now, so that its first use is quick
    for line in left_out:
        print("Left out", line)
    _describe(profile)


@app.command("list")
def list_sites() -> None:
    """List the profiles, with the version in use."""
    from hemoscope.sites.profiles import current_version, site_names

    print("\n".join(f"{name}  v{current_version(name)}" for name in site_names()) or "No site profiles yet.")


@app.command()
def show(name: Name) -> None:
    """Show what a profile holds."""
    from hemoscope.sites.profiles import load_profile

    _describe(load_profile(name))


@app.command()
def rollback(name: Name) -> None:
    """Go back to the profile's previous version."""
    from hemoscope.sites.profiles import roll_back

    print(f"{name} is back at version {roll_back(name)}.")


@app.command()
def remove(name: Name) -> None:
    """Delete a profile with all its versions."""
    from hemoscope.sites.profiles import remove_site

    remove_site(name)
    print(f"Removed {name}.")


def _describe(profile: "Profile") -> None:
    from hemoscope.sites.profiles import versions

    examples = profile.examples
    print(f"Site {profile.stamp}, learned {profile.created}; {len(versions(profile.name))} version(s) kept")
    for width, height in sorted({(int(row[0]), int(row[1])) for row in examples.photo_scales}):
        scale = examples.photo_um_per_px((width, height))
        print(f"  photos of {width} × {height} px:", f"{scale:.3f} µm per px" if scale else "no steady scale")
    if scale := examples.cell_um_per_px():
        print(f"  single-cell images: {scale:.3f} µm per px")
    for label, count in examples.counts().items():
        print(f"  {count:4d} {label}")
