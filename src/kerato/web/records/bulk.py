"""Writing many rows with one statement. Django's own bulk methods spend most of a large import on building SQL."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db import connections, models

_AS_THEY_ARE = (models.CharField, models.TextField, models.BooleanField, models.IntegerField, models.FloatField)


def insert_all(rows: Sequence[models.Model]) -> None:
    """Keys that the database numbers are not read back."""
    if not rows:
        return
    meta, quote = rows[0]._meta, connections["default"].ops.quote_name
    fields = [field for field in meta.fields if field is not meta.auto_field]
    columns, marks = ", ".join(quote(str(field.column)) for field in fields), ", ".join(["%s"] * len(fields))
    _execute(f"INSERT INTO {quote(meta.db_table)} ({columns}) VALUES ({marks})", rows, fields, adding=True)
    for row in rows:
        row._state.adding = False


def update_all(rows: Sequence[models.Model], names: Sequence[str]) -> None:
    if not rows:
        return
    meta, quote = rows[0]._meta, connections["default"].ops.quote_name
    fields = [field for field in meta.fields if field.name in names]
    changes = ", ".join(f"{quote(str(field.column))} = %s" for field in fields)
    statement = f"UPDATE {quote(meta.db_table)} SET {changes} WHERE {quote(str(meta.pk.column))} = %s"
    _execute(statement, rows, [*fields, meta.pk], adding=False)


def _execute(statement: str, rows: Sequence[models.Model], fields: Sequence[Any], *, adding: bool) -> None:
    database = connections["default"]

    def column(field: Any) -> Iterator[Any]:
        if isinstance(field, _AS_THEY_ARE):
            return (getattr(row, field.attname) for row in rows)
        return (field.get_db_prep_save(field.pre_save(row, adding), database) for row in rows)

    with database.cursor() as cursor:
        cursor.executemany(statement, list(zip(*map(column, fields), strict=True)))
