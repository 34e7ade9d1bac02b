"""The kinds of account. They stand apart from the records so that the command line's help needs no Django."""

from enum import StrEnum


class Role(StrEnum):
    ADMINISTRATOR = "administrator"
    CLINICIAN = "clinician"
    RESEARCHER = "researcher"


ROLE_CHOICES = [(role.value, role.title()) for role in Role]
