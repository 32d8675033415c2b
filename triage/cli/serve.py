"""`triage demo` and `triage serve`."""

import os
from pathlib import Path

import click

from triage.cli.options import operator, progress_bar, workspace_option
from triage.paths import APP_DIR

port_option = click.option(
    "--port", type=click.IntRange(1, 65535), help="The default is 8501, or the next free."
)


def _run_streamlit(root: Path, **options: object) -> None:
    from streamlit.web.cli import main

    os.environ["TRIAGE_WORKSPACE"] = str(root)
    flags = [f"--server.{name}={value}" for name, value in options.items() if value is not None]
    # Streamlit finds its config beside the script.
    main(["run", str(APP_DIR / "app.py"), *flags], prog_name="streamlit")


@click.command()
@workspace_option
@port_option
@click.option("--build-only", is_flag=True, help="Build the demo without serving it.")
def demo(workspace: Path | None, port: int | None, build_only: bool) -> None:
    """Serve a simulated hospital network, building it on first use."""
    from triage.services.demo_folder import built_demo, demo_folder

    if not build_only:
        return _run_streamlit(built_demo(workspace), port=port)
    with progress_bar() as progress:
        progress(0, "Building the demo. This happens once.")
        from triage.services.demo import build_demo

        return build_demo(demo_folder(workspace), progress=progress)


@click.command()
@workspace_option
@port_option
@click.option("--address", help="Listen here instead of 127.0.0.1, for a TLS proxy on another machine.")
def serve(workspace: Path | None, port: int | None, address: str | None) -> None:
    """Serve your own workspace.

    With no account yet, it prints a one-time link that creates the first.
    """
    opened = operator(workspace).workspace
    public = opened.settings.public_url
    if public:
        os.environ["STREAMLIT_SERVER_ALLOWED_HOSTS"] = f"127.0.0.1 localhost {public.host}"
    _run_streamlit(opened.root, port=port, address=address)
