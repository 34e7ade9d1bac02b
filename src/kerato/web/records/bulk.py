"""Many rows at a time, a column at a time. Django's work on each value of each row is most of a large import."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from operator import attrgetter
from typing import Any, TypeVar
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import connections, models
from django.db.models.base import ModelState
from django.db.models.expressions import RawSQL
from django.utils import timezone
from pydantic_core import from_json, to_json

Row = TypeVar("Row", bound=models.Model)
Item = TypeVar("Item")
_AS_THEY_ARE = (models.CharField, models.TextField, models.BooleanField, models.IntegerField, models.FloatField)


def chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def among(values: Iterable[str | UUID | None]) -> RawSQL:
    """The right side of an `__in` lookup on texts or keys."""
    given = [value.hex if isinstance(value, UUID) else value for value in values] or [None]
    return RawSQL(", ".join(["%s"] * len(given)), given)


def new_row(table: type[Row], **values: Any) -> Row:
    """As `table(**values)`, with a reference given by its key, and `created` set at once."""
    fixed, drawn = _defaults(table)
    return _row(table, {**fixed, **{name: draw() for name, draw in drawn if name not in values}, **values})


def select_all(found: models.QuerySet[Row]) -> list[Row]:
    """As `list(found)`, for a query of whole rows."""
    compiler = found.query.get_compiler(found.db)
    with compiler.connection.cursor() as cursor:
        try:
            cursor.execute(*compiler.as_sql())
        except EmptyResultSet:
            return []
        stored = cursor.fetchall()
    selected = [column for column, _, _ in compiler.select]
    readers = compiler.get_converters(selected)

    def read(place: int, values: Sequence[Any]) -> Iterable[Any]:
        if isinstance(selected[place].target, models.JSONField):
            return map(from_json, values)
        if place not in readers:
            return values
        known = dict.fromkeys(values)
        for value in known:
            converted = value
            for convert in readers[place][0]:
                converted = convert(converted, selected[place], compiler.connection)
            known[value] = converted
        return map(known.get, values)

    names = [column.target.attname for column in selected]
    columns = [read(place, values) for place, values in enumerate(zip(*stored, strict=True))]
    rows = [_row(found.model, dict(zip(names, values, strict=False))) for values in zip(*columns, strict=True)]
    _mark_stored(rows)
    return rows


def insert_all(rows: Sequence[models.Model]) -> None:
    """Keys that the database numbers are not read back."""
    if not rows:
        return
    meta, database = rows[0]._meta, connections["default"]
    fields = [field for field in meta.fields if field is not meta.auto_field]
    quote = database.ops.quote_name
    into = f"{quote(meta.db_table)} ({', '.join(quote(str(field.column)) for field in fields)})"
    with database.cursor() as cursor:
        if database.vendor == "postgresql":
            with database.wrap_database_errors, cursor.copy(f"COPY {into} FROM STDIN") as copy:
                for values in _values(rows, fields):
                    copy.write_row(values)
        else:
            cursor.executemany(f"INSERT INTO {into} VALUES ({', '.join(['%s'] * len(fields))})", _values(rows, fields))
    _mark_stored(rows)


def update_all(rows: Sequence[models.Model], names: Sequence[str]) -> None:
    if not rows:
        return
    meta, database = rows[0]._meta, connections["default"]
    fields, quote = [field for field in meta.fields if field.name in names], database.ops.quote_name
    changes = ", ".join(f"{quote(str(field.column))} = %s" for field in fields)
    statement = f"UPDATE {quote(meta.db_table)} SET {changes} WHERE {quote(str(meta.pk.column))} = %s"
    with database.cursor() as cursor:
        cursor.executemany(statement, _values(rows, [*fields, meta.pk]))


def save_all(rows: Sequence[models.Model], names: Sequence[str]) -> None:
    """Insert the new rows, and update the named fields of the others."""
    update_all([row for row in rows if not row._state.adding], names)
    insert_all([row for row in rows if row._state.adding])


def _values(rows: Sequence[models.Model], fields: Sequence[Any]) -> list[tuple[Any, ...]]:
    def column(field: Any) -> Iterable[Any]:
        values = map(attrgetter(field.attname), rows)
        if isinstance(field, _AS_THEY_ARE):
            return values
        if isinstance(field, models.JSONField):
            return map(bytes.decode, map(to_json, values))
        if isinstance(field, models.UUIDField | models.ForeignKey):
            return (key and key.hex for key in values)
        if isinstance(field, models.DateTimeField):  # in UTC, which SQLite stores without saying so
            is_sqlite = connections["default"].vendor == "sqlite"
            return (str(at).removesuffix("+00:00") for at in values) if is_sqlite else values
        return map(cache(partial(field.get_db_prep_save, connection=connections["default"])), values)

    return list(zip(*map(column, fields), strict=True))


@cache
def _defaults(table: Any) -> tuple[dict[str, Any], list[tuple[str, Callable[[], Any]]]]:
    drawn = [(field.attname, field.default) for field in table._meta.fields if field.has_default()]
    fixed = {field.attname: field.get_default() for field in table._meta.fields}
    drawn += [(field.attname, timezone.now) for field in table._meta.fields if getattr(field, "auto_now_add", False)]
    return fixed, [(name, default) for name, default in drawn if callable(default)]


def _row(table: type[Row], values: dict[str, Any]) -> Row:
    row = table.__new__(table)
    values["_state"] = ModelState()
    row.__dict__ = values
    return row


def _mark_stored(rows: Sequence[models.Model]) -> None:
    for row in rows:
        row._state.adding, row._state.db = False, "default"
