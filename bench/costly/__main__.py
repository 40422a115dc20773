import sys

import click

from bench.costly.generator import input_named, names, placed
from bench.costly.report import figures, flags, summary
from bench.costly.trial import idle_exit, run


@click.command()
@click.option("--seed", default=0, help="Chooses the combinations, dialects and protocols.")
@click.option("--count", default=50, help="Combinations, after the known inputs and each ingredient alone.")
@click.option("--only", is_flag=True, help="Run just the NAMES: as printed, or ingredients joined by +.")
@click.option("--list", "listing", is_flag=True, help="Print the names, and run nothing.")
@click.argument("chosen", nargs=-1, metavar="[NAMES]...")
def main(seed: int, count: int, only: bool, listing: bool, chosen: tuple[str, ...]) -> None:
    """Try costly inputs, each on a server of its own. The status is 1 if any is flagged."""
    if only != bool(chosen):
        raise click.UsageError("--only and names go together")
    try:
        wanted = [placed(name, seed) for name in chosen] or names(seed, count)
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    if listing:
        click.echo("\n".join(wanted))
        return
    idle, trials = idle_exit(), []
    for name in wanted:
        trials.append(trial := run(input_named(name)))
        found = flags(trial, idle)
        click.echo("; ".join([f"{'FLAG' if found else 'ok  '} {name}  {figures(trial, idle)}", *found]))
    click.echo("\n".join(["", *summary(trials, idle)]))
    sys.exit(any(flags(trial, idle) for trial in trials))


main()
