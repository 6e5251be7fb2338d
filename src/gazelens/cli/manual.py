"""The application with every command loaded, from which Typer writes the manual's page."""

from gazelens.cli import make_app

app = make_app()
