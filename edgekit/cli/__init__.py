"""The command line. Commands import the rest of edgekit only when they run, so that `--help` is quick."""

import atexit
import gc

import click

from edgekit.cli.compare import compare
from edgekit.cli.devices import clean, devices, probe
from edgekit.cli.explain import explain
from edgekit.cli.farm import farm
from edgekit.cli.models import demo, deploy, plan
from edgekit.cli.report import report
from edgekit.cli.runtimes import runtimes
from edgekit.cli.validate import validate


class _Commands(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        """In the order in which a user meets them."""
        return list(self.commands)

    def invoke(self, context: click.Context) -> object:
        """With `--json`, a mistake in the flags is a JSON document too."""
        # Nearly all that a command allocates is modules, which the collector would search again and again.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        as_json = "--json" in context.args
        try:
            return super().invoke(context)
        except click.UsageError as problem:
            if as_json:
                from edgekit.errors import UsageError
                from edgekit.results import Results

                finding = UsageError(problem.format_message(), "See --help.").finding
                click.echo(Results(1, "invalid", (finding,)).to_json(), nl=False)
            raise


@click.group(
    cls=_Commands,
    commands=[demo, devices, probe, plan, deploy, farm, validate, explain, compare, report, runtimes, clean],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="edgekit")
def main() -> None:
    """Run ML models on phones and edge boards, and prove where they ran.

    \b
    Start with:  edgekit demo
    Then:        edgekit deploy model.tflite
    """


@main.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that makes Tab complete in a shell.

    \b
      edgekit completion bash >> ~/.bashrc
      edgekit completion zsh >> ~/.zshrc
      edgekit completion fish > ~/.config/fish/completions/edgekit.fish
    """
    from edgekit.cli.completing import script

    click.echo(script(main, shell))
