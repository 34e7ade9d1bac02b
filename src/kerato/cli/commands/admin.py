"""kerato admin"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from kerato.cli import server_options as options
from kerato.cli.app import Force, Json, OptionalDevice, admin
from kerato.cli.console import print_json, progress_bar, say
from kerato.cli.table_options import with_table_options
from kerato.domain.errors import KeratoError
from kerato.domain.table import TableOptions
from kerato.web.roles import Role


@admin.command()
def add_user(
    username: str,
    role: Annotated[Role, typer.Option(case_sensitive=False)] = Role.CLINICIAN,
    full_name: Annotated[str, typer.Option(metavar="NAME")] = "",
    password_stdin: Annotated[
        bool, typer.Option("--password-stdin", help="Read the password from standard input.")
    ] = False,
    data: options.Data = None,
    database_url: options.DatabaseUrl = None,
) -> None:
    """Add an account, and print a random password that must be changed at the first sign-in."""
    from kerato.web.server.admin import add_user as run

    _tell_if_new(data)
    given = _read_password() if password_stdin else None
    password = run(username, role=role.value, full_name=full_name, password=given, data=data, database_url=database_url)
    say(f"Added {username}, {role}.")
    if given is None:
        print(f"Password: {password}")


@admin.command()
def reset_password(username: str, data: options.Data = None) -> None:
    """Unlock an account, and print a new password that must be changed at the next sign-in."""
    from kerato.web.server.admin import reset_password as run

    print(f"Password: {run(username, data=data)}")


@admin.command("import")
@with_table_options
def import_files(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Scans, tables, zips or folders.")],
    device: OptionalDevice = None,
    by_id_alone: Annotated[bool, typer.Option("--by-id-alone", help="For a table's rows with no birth date.")] = False,
    enrol: Annotated[bool, typer.Option("--enrol", help="Enrol those with signs in the last 12 months.")] = False,
    data: options.Data = None,
    database_url: options.DatabaseUrl = None,
    as_json: Json = False,
    *,
    table_options: TableOptions,
) -> None:
    """Import into the clinic's records, without a preview. The Import page can undo it."""
    from kerato.web.server.admin import import_files as run

    _tell_if_new(data)
    with progress_bar("Importing") as progress:
        answers = {"device": device, "by_id_alone": by_id_alone, "enrol": enrol}
        done = run(
            paths, data=data, database_url=database_url, table_options=table_options, progress=progress, answers=answers
        )
    for line in (*done.remarks, *done.failures):
        say(line)
    if as_json:
        print_json(done)
    else:
        print(
            f"Exams to records: {done.to_records} (new patients: {done.new_patients}). To the inbox: {done.to_inbox}. "
            f"Already imported: {done.already_imported}. Not read: {len(done.failures)}."
        )
    if done.failures:
        raise typer.Exit(1 if done.to_records + done.to_inbox + done.already_imported else 2)


@admin.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The zip to write.")], data: options.Data = None, force: Force = False
) -> None:
    """Write the whole clinic to one file. The server can keep running."""
    from kerato.web.server.admin import backup as run

    run(file, data=data, force=force)
    say(f"Wrote {file}. It holds patient data and is not encrypted.")


@admin.command()
def restore(
    file: Annotated[Path, typer.Argument(help="A backup.")],
    data: options.Data = None,
    database_url: options.DatabaseUrl = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a clinic that is there, keeping a copy.")] = False,
) -> None:
    """Bring a clinic back from a backup. The server must be stopped."""
    from kerato.web.server.admin import restore as run

    kept = run(file, data=data, database_url=database_url, force=force)
    say(f"Restored {file}." + (f" What it replaced is in {kept}" if kept else ""))


def _read_password() -> str:
    """Never in the locale's encoding: a password that is misread is stored, and then signs nobody in."""
    if sys.stdin.isatty():
        from getpass import getpass

        return getpass()
    try:
        return sys.stdin.buffer.readline().decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise KeratoError("The password is not in UTF-8. Send it in UTF-8, or type it.") from None


def _tell_if_new(data: Path | None) -> None:
    if data and not data.exists():
        say(f"{data} does not exist, so a new clinic is started there.")
