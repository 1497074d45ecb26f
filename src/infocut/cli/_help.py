"""Help that groups a command's many flags."""

import click

_GROUPS = {
    "Start here": "--cuts --effort --report --output --save-density --density --labels --by --by-axis",
    "Cuts and the grid": "--sizes --periodic --periodic-axis --symmetries",
    "Arrays and images": "--key --shape --crop --color --channel-axis --sample-axis --tokens --samples --coupling",
    "Tables and text": "--drop --separator --decimal --missing --header-row --sheet --encoding --window",
    "Sequences": "--sequence --lengths --unit --field --lines",
    "Models and estimators": "--model --estimator --control --repeats --copula --no-bias-correction --recipe --readout "
    "--epochs",
    "Running": "--seed --jobs --device --checkpoint --scheduler",
}


class GroupedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        records = {each.opts[0]: record for each in options if (record := each.get_help_record(ctx))}
        groups = {
            title: [records.pop(flag) for flag in flags.split() if flag in records] for title, flags in _GROUPS.items()
        }
        for title, own in (groups | {"More output": list(records.values())}).items():
            if own:
                with formatter.section(title):
                    formatter.write_dl(own)
