"""Who may do what, and who did what."""

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone

from kerato.web.records.models.keyed import Keyed
from kerato.web.roles import ROLE_CHOICES, Role


class Users(BaseUserManager):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username=User.normalize_username(username))


class User(Keyed, AbstractBaseUser):
    username = models.CharField(max_length=60, unique=True, validators=[UnicodeUsernameValidator()])
    full_name = models.CharField(max_length=120, blank=True)
    role = models.CharField(max_length=20, choices=ROLE_CHOICES, default=Role.CLINICIAN.value)
    is_active = models.BooleanField("may sign in", default=True)
    must_change_password = models.BooleanField(default=False)

    USERNAME_FIELD = "username"
    objects = Users()

    class Meta:
        pass

    @classmethod
    def normalize_username(cls, username: str | None) -> str:
        return super().normalize_username(username or "").strip().casefold()

    @property
    def display_name(self) -> str:
        return self.full_name or self.username

    @property
    def is_administrator(self) -> bool:
        return self.role == Role.ADMINISTRATOR

    @property
    def is_clinical(self) -> bool:
        return self.role in (Role.ADMINISTRATOR, Role.CLINICIAN)


class Token(Keyed):
    """Lets a program act as a user. Only the secret's hash is kept."""

    user = models.ForeignKey(User, models.CASCADE)
    name = models.CharField("what it is for", max_length=80)
    digest = models.CharField(max_length=64, unique=True)
    last_used = models.DateField(null=True)


class AuditEvent(models.Model):
    """Holds names and keys, not references, so that it outlives what it tells of."""

    at = models.DateTimeField(default=timezone.now)
    username = models.CharField(max_length=60, db_index=True)
    action = models.CharField(max_length=60)
    patient_key = models.UUIDField(null=True, db_index=True)
    detail = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
