"""Patient ids as people type them: 'p001' is 'P001', but '007' is not '7'."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from kerato.domain.errors import Note
from kerato.domain.phrases import some
from kerato.domain.words import narrow

_LISTED = 3


def id_key(patient: str) -> str:
    return "".join(narrow(patient).casefold().split())


def twin_ids(ids: Collection[str]) -> list[list[str]]:
    """Of different ids, those that differ only in letter case or spaces. Capitals come first."""
    together = "\0".join(ids)
    if together.isascii() and " " not in together and together in (together.upper(), together.lower()):
        return []
    spellings = defaultdict(list)
    for patient in ids:
        spellings[id_key(patient)].append(patient)
    return [sorted(group, key=lambda each: (len(each), each)) for group in spellings.values() if len(group) > 1]


def one_spelling(twins: Iterable[list[str]], people: Iterable[tuple]) -> tuple[dict[str, str], list[Note]]:
    """The spelling that replaces each other one. `people` are (id, birth date, sex), which may tell twins apart."""
    facts: dict[str, set[tuple[int, object]]] = defaultdict(set)
    for patient, *stated in people:
        facts[patient].update(pair for pair in enumerate(stated) if pair[1] is not None)
    joined: list[list[str]] = []
    apart: list[list[str]] = []
    for group in twins:
        stated_facts = set().union(*(facts[patient] for patient in group))
        (joined if len(dict(stated_facts)) == len(stated_facts) else apart).append(group)
    notes = [
        Note(code, f"Ids that differ only in letter case or spaces {outcome}: {_listed(groups)}.")
        for code, outcome, groups in (
            ("ids_joined", "count as one patient", joined),
            ("ids_differ_in_case", "count as two patients, as their birth date or sex differs", apart),
        )
        if groups
    ]
    return {other: first for first, *others in joined for other in others}, notes


def _listed(groups: list[list[str]]) -> str:
    return some([" and ".join(f"'{patient}'" for patient in group) for group in groups], _LISTED, "; ")
